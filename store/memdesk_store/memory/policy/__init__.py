"""The policy: one TOML file with the rules for review and retention."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
