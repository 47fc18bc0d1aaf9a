"""From circuits to instructions, and back."""
