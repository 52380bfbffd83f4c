"""What all built-in methods share: vector types for kernels, and checks of settings."""
