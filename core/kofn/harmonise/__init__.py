"""The one way from another cohort or platform to the scale of a panel, and the checks of that scale."""
