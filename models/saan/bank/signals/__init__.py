"""One file for each kind of match."""
