"""How wrong a fit can be, one kind of bound a file."""
