"""Leaderboards, paired tests and plots made from saved runs."""
