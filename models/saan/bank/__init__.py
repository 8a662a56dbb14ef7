"""The bank of checked posts and claims, and matching posts against it."""
