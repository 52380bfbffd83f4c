"""The `vfbench` command."""
