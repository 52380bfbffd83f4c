"""Built-in data set adapters, and the frame reading and face tracking that they share."""
