"""Working with unsealed text. Nothing here writes to disk."""
