"""How well the methods learn."""
