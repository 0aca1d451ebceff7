"""What the importers share for reading files: bytes, lines, fields, outlines and databases."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
