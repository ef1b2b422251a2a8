"""The ask-and-tell state, and its store."""
