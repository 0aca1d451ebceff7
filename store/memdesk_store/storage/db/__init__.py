"""The tables, the connection and the migrations. The database never sees content."""
