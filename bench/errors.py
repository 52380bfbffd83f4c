"""The two exceptions that plugins raise on purpose."""


class InputError(Exception):
    """Something the user can fix: a file, a setting or a plugin.

    The message is shown without a traceback, so it names the file, the line or key, and the cause.
    """


class Skip(Exception):
    """This method, data set and protocol cannot work together. The cell is skipped, with this reason."""
