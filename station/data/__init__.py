"""A station's snapshots and labels, from its folder to a data set."""
