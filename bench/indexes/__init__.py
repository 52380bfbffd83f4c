"""The ways to search a gallery."""
