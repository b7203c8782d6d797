"""What the server and the stations both need."""
