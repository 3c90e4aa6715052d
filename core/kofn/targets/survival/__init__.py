"""A censored time to an event: its Cox model, its scores, its baselines and its part of a report."""
