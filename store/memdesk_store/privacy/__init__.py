"""Erasure with its receipts, legal holds, opt-outs, retention, and exports of what is held."""
