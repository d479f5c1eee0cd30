"""Reading and writing files. Everything here takes and gives plain arrays and tables."""
