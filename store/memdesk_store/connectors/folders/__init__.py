"""Memory folders on this machine: their health, their repositories, and where they have moved."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
