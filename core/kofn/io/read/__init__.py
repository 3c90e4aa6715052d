"""From paths to tables: one reader for each format, and what they share. formats.py lists the readers."""
