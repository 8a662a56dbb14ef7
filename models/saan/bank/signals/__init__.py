"""One file for each kind of match. A new kind is a file here with a subclass of `Signal`."""
