"""One reader for each tool. A reader turns files into records, and never sees the store."""
