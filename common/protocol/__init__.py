"""What travels between the server and a station, and in what form."""
