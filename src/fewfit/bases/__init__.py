"""Model spaces, one family a file."""
