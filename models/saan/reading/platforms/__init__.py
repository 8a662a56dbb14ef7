"""One file for each platform, which finds the parts of a post in a row of its exports."""
