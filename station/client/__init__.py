"""The Flower client: it receives a task and a model, and answers."""
