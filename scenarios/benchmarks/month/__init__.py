"""`jamwatch bench month`: a network of masts that is left to itself."""
