"""Finding memories by their words: an agent's recall and a reviewer's search."""
