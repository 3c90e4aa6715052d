"""Classes that have an order, such as stages."""
