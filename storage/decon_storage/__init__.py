"""Everything that touches bytes."""
