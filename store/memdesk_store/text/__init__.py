"""Working with unsealed text: searching, ranking, comparing and flagging it. Nothing here writes to disk."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
