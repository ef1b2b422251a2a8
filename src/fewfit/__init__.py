"""Active learning for regression."""
