"""Following an output to its memories and back, browsing runs, and checking the log."""
