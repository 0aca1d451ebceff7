"""Importing what other tools wrote."""
