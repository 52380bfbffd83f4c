"""Built-in measures of a face's quality."""
