"""Training the attention network."""
