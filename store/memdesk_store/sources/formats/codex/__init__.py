"""Codex's memory folders and rollouts."""

from memdesk_store.sources.formats.codex import reader
from memdesk_store.sources.records import Format

FORMAT = Format("codex", "Codex's home, a memory folder or a rollout", reader.recognises, reader.read)
