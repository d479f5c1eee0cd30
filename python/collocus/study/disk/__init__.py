"""A study's files other than its database: its samples, its lists, and results on their way."""
