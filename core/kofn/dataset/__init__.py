"""Values, target, and what is known of each sample and feature. Nothing here reads a file."""
