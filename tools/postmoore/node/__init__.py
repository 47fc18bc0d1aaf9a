"""What a node really is: its parts, memory, noise, affinity masks and storage."""
