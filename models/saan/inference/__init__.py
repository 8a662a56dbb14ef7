"""A model, its folder, and from posts to probabilities."""
