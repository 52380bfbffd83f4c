"""The built-in face detectors."""
