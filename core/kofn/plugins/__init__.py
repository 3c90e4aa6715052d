"""Discovery of parts, such as solvers and readers, through the entry-point group `kofn`."""
