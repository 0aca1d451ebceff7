"""Memories and their versions, the runs and subjects that they belong to, and the policy for them."""
