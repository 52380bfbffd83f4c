"""Built-in protocols: what to train on, and what to compare."""
