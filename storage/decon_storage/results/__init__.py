"""Reading published results."""
