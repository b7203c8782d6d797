"""A local page on which a person labels the snapshots that the ensemble most needs."""
