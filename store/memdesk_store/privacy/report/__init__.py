"""The auditor's report: one signed, printable document about a period."""
