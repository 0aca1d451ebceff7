"""The append-only log: events as leaves of a Merkle tree, under signed checkpoints."""
