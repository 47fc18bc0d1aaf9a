"""Is the science intact? Tests and analyses of values that came back from a codec."""
