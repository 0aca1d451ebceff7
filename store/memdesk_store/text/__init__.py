"""Working with unsealed text: searching, ranking, comparing and flagging it. Nothing here writes to disk."""
