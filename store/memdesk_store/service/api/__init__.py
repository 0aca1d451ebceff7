"""The store's operations as HTTP routes. The server and the client are both built from this package."""
