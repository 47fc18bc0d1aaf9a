"""What this machine can reach, and how tools get there."""
