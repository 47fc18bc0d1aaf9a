"""Arrays with gaps, and the quality that is asked of them."""
