"""Reading the log and checking the store against it."""
