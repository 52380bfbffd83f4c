"""Built-in methods: one module per method, and the parts they share in sub-packages."""
