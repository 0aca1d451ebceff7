"""The auditor's report: one signed, printable document about a period."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
