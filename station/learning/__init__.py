"""The ensemble, its vote and its training. Nothing here knows of Flower."""
