"""Instructions as words, files and listings."""
