"""The formats in which others publish problems. Each reader takes a text, and each writer yields lines."""
