"""What the checks do to a draft: refuse an edit, or mend one."""
