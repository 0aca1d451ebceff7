"""Running a store: opening it, its health, backups and check-ups, and the table of API routes."""
