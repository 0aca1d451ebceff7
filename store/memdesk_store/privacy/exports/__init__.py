"""Handing data out in the clear: one person's, or the whole tenant's. Each export is logged."""
