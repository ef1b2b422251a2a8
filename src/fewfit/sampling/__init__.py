"""Probabilities, draws and weights."""
