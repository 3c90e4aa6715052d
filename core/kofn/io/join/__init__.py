"""Who is who: one matcher for sample ids, and one for feature names."""
