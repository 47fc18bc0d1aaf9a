"""The largest traces that are taken."""

MAX_RANKS = 2**20
MAX_GENERATED_EVENTS = 2**30
