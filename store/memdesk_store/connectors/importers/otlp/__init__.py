"""OpenTelemetry traces. A trace is a run, and what its spans recalled or stored are memories."""

from memdesk_store.connectors.importers.otlp import traces, wire
from memdesk_store.connectors.source_records import Format

FORMAT = Format("otlp", "OpenTelemetry traces, as protobuf or JSON", wire.recognises, traces.read)
