"""From answers about snapshots to events: when a jammer passed, and what it was like."""

GAP_S = 10.0  # An event ends after this long without its jammer.
