"""A station under watch: snapshots as they come, events in a ledger, and each new model taken up."""
