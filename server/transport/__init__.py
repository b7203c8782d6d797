"""How tasks and models reach the stations, and their replies come back."""
