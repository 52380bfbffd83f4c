"""Checks of the methods' settings."""

from functools import partial

from bench import value_checks

whole = partial(value_checks.whole, "method")
number = partial(value_checks.number, "method")
choice = partial(value_checks.choice, "method")
flag = partial(value_checks.flag, "method")
