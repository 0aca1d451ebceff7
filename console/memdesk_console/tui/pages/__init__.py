"""One screen each. Pages know each other only through `links`."""
