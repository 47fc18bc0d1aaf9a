"""What the cores send."""
