"""The former name of `command_line`."""

from .command_line import keys_of as keys_of
