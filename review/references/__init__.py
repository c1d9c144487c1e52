"""The references in docs/ that are made from the code, and what counts as breaking one of their schemas."""
