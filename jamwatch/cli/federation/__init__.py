"""Commands that start runs, and read them."""
