"""What the review page, the network's page and their exports share."""
