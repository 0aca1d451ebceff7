"""Every rule and all persistence. Internal: programs use the `memdesk` package."""
