"""One module for each part of the site. A route parses its input, calls the store and renders."""
