"""One reader for each tool. A reader turns files into records, and never sees the store."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
