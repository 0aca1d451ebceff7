"""The policy: one TOML file with the rules for review and retention."""
