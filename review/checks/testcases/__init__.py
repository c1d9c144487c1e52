"""Reading the tests in a file from its syntax tree."""
