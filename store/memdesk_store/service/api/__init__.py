"""The store's operations as HTTP has them. The server and the client are both built from this."""
