"""The explorer: the index as pages."""
