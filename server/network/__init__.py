"""The network as the server sees it: what its stations report, and the journeys in their events."""
