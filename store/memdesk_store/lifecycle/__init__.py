"""What keeps memory true after it is written: checks, reports, task state, offers for expiry and health."""
