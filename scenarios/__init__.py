"""The invented world, and the experiments on it."""
