"""The store's operations as HTTP routes. The server and the client are both built from this package."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
