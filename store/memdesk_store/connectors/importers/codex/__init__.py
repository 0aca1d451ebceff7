"""Codex's memory folders and rollouts."""

from memdesk_store.connectors.importers.codex import reader
from memdesk_store.connectors.source_records import Format

FORMAT = Format("codex", "Codex's home, a memory folder or a rollout", reader.recognises, reader.read)
