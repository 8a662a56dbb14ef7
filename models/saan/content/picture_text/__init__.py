"""The words in a picture: finding lines, reading them, and putting them in order."""
