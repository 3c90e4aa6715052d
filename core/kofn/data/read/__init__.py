"""One reader for each file format. `read.read_table` chooses among them."""
