"""From answers about snapshots to events: when a jammer passed, and what it was like."""

GAP_S = 10.0  # An event ends after this long without its jammer.
CHANGE = "change"  # The label of an event that is no pass: the receiver has shown something new for good.
