"""Semi-supervised learning at one station. Nothing here knows of Flower."""
