"""Commands for one station's recordings and events."""
