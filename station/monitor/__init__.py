"""A station under watch: snapshots as they come, events in a database, and each new model taken up."""
