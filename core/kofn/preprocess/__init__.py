"""What is done to values before selection: fitted on training samples, and stored in a panel."""
