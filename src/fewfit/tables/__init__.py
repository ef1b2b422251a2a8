"""Files, ids and columns: from what the user has to rows of numbers."""
