"""jamwatch."""
