"""Flower strategies: our own, making the one that a scenario names, and taking it through a round."""
