"""Checks on a Dataset, between reading and selection, for whatever would make a score a lie."""
