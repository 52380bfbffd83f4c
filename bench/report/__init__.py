"""Leaderboards, paired tests and charts from the runs in a results folder. See docs/report.md."""

from .assemble import write_report

__all__ = ["write_report"]
