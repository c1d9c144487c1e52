"""`patchdiff connect`: one line that puts a coding agent behind PatchDIFF."""
