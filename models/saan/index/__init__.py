"""Nearest vectors, terms and hashes, on disk."""
