"""Where circuits come from."""
