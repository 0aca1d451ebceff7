"""What a chat model does for the store. It proposes and flags, and decides nothing."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
