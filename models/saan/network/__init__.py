"""The trained parts of SAAN, named as in the paper."""
