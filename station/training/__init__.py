"""The members in torch, and the one loop that trains them."""
