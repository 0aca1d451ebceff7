"""The keys, kept apart from the data, and the sealing that uses them."""
