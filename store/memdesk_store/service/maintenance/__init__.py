"""Backing a store up, restoring it and checking its health."""
