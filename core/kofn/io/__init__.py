"""From files to a Dataset: a reader for each format, the joins, and the account of what was read."""
