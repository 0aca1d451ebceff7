"""What Codex's hooks do. They read its files on its own machine; the store may be on a server."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
