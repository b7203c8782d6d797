"""Which passes belong together: within a trip, as a journey, and across days, as a device."""
