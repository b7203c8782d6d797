"""What a station tells the server between runs, if its owner allows it."""
