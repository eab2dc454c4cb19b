"""Taking in results."""
