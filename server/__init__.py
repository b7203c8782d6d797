"""The coordinator: it sees weights and counts, never a snapshot."""
