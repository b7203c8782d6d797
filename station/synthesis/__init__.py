"""Training examples that a station makes from its own snapshots."""
