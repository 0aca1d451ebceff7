"""What a chat model does for the store. It proposes and flags, and decides nothing."""
