"""The parts of the informed method."""
