"""Finding memories by their words: an agent's recall and a reviewer's search."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
