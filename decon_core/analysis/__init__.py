"""Questions put to a finished estimate or a design."""
