"""Scored files, folders of parts, and run records."""
