"""One file for each format, which gives rows."""
