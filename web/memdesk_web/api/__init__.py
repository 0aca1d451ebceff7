"""/api/v1, built from the store's table of routes."""
