"""The packed format, in which every value keeps the stated quality. docs/packed-format.md specifies it."""
