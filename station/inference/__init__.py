"""Using a model, without torch."""
