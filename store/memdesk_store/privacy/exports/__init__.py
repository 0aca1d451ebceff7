"""Exporting data unencrypted: one person's, or the whole tenant's. Each export is logged."""
