"""The `saan` command. Commands import the library lazily, so that `--help` needs no torch."""
