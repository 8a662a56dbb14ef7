"""A post's parts: its text, links and pictures."""
