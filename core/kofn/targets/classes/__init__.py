"""A target of unordered classes: its model, its cut-off, its scores and its part of a report."""
