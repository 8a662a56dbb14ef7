"""A team's figures, from its scored files and its decisions."""
