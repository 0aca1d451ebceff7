"""The Model Context Protocol: the tools that an agent gets, and the run that each call belongs to."""
