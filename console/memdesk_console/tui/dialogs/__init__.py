"""Questions that open over a page, and stay open with what was typed if the store refuses."""
