"""The two simulators, and what they are given."""
