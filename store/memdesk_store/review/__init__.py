"""What a reviewer sees and decides."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
