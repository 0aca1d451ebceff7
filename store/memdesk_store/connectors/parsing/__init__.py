"""What the importers share for reading files: bytes, lines, fields, outlines and databases."""
