"""Arrays, sparse matrices and DataFrames as columns of numbers."""
