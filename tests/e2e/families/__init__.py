"""What test_differential.py sends: one module to each family of commands."""
