"""A policy in fixed words and numbers. Its text, its names and its phrases could all name a customer."""

from datetime import timedelta
from typing import Any

from memdesk_store.memory.policy.document import Policy, Retention, Rule

_IN_FIXED_WORDS = ("kind", "source", "scope", "flags", "despite", "also")
_SHARES = ("min_confidence", "min_support")
_COUNTED = ("agent", "mentions")


def described(policy: Policy) -> dict[str, Any]:
    """Return the rules in their order, the retention periods in minutes, and how many writers are trusted."""
    retention = {name: getattr(policy.retention, name) for name in Retention.model_fields if name != "kind"}
    retention |= {f"kind.{kind}": length for kind, length in policy.retention.kind.items()}
    return {
        "rules": [
            {"number": number, "action": rule.action, "settings": _settings(rule)}
            for number, rule in enumerate(policy.rule, 1)
        ],
        "retention_minutes": {
            name: span and span // timedelta(minutes=1) for name, span in retention.items()
        },
        "trusted_writers": sum(len(system.trusted) for system in policy.external.system.values()),
    }


def _settings(rule: Rule) -> dict[str, str]:
    given = {name: value for name, value in vars(rule).items() if value not in (None, [])}
    settings = {name: ", ".join(given[name]) for name in _IN_FIXED_WORDS if name in given}
    settings |= {name: f"{len(given[name])} listed" for name in _COUNTED if name in given}
    settings |= {name: f"{given[name]:g}" for name in _SHARES if name in given}
    if rule.has_evidence is not None:
        settings["has_evidence"] = str(rule.has_evidence).lower()
    if rule.action == "approve":
        settings["sample"] = f"{rule.sample:g}"
    return settings
