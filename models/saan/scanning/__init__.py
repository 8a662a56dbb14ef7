"""From posts to a scored file."""
