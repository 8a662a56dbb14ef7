"""The bank of known pictures and claims, and matching posts against it."""
