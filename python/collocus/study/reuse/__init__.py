"""What a study can be given beside its own runs: old runs, another table, and a cheap model."""
