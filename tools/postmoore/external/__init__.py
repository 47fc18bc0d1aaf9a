"""Results that come from outside postmoore: the site's own programs, and vendors' tables."""
