"""Compressors on your own data: size, speed and error."""
