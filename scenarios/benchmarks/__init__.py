"""Experiments that produce the figures in the docs."""
