"""The built-in agent loop, and its gates as commands of their own."""
