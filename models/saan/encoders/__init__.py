"""The pretrained encoders, which turn each distinct text and picture into features."""
