"""Op records."""
