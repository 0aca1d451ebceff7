"""Telling people that there is work: the channels, what is due to each, and its delivery."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
