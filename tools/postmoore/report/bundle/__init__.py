"""Review bundles: one zip with all that a reviewer needs to check a run and to repeat it."""
