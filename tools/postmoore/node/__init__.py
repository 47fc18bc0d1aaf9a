"""What a node is, and what it can do."""
