"""Cheap experiments for tests, installed as a package of their own."""
