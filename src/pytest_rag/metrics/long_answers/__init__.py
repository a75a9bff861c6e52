"""Scores for long answers that compare words, and need no model."""
