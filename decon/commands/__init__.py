"""The commands: each calls the function of its name and prints the outcome."""
