"""Where a picture comes from, and its pixels."""
