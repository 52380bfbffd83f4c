"""Hydra configs and published figures."""
