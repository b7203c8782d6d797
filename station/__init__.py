"""Everything that touches a snapshot."""
