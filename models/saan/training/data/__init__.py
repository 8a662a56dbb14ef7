"""The posts that a model learns from, and their folds."""
