"""Does compression pay? The time to write and read on a target's storage."""
