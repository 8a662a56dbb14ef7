"""How the claim signal searches and scores."""
