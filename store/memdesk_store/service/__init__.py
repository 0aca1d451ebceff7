"""Running a store: opening it, its health, backups and check-ups, and the table of API routes."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
