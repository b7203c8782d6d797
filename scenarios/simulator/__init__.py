"""Radio snapshots from invented stations, written as ordinary station folders."""
