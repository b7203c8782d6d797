"""Many runs at once: what they share, who does them, and their table."""
