"""What the federation costs, and what it survives."""
