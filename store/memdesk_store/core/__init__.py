"""What every layer shares: errors, ids, fixed words, checks of input, and the results that callers get."""
