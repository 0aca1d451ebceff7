"""The areas that pages are made of."""
