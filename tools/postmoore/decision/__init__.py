"""Which offer to take: a step after all records are gathered, which reads the run folder alone."""
