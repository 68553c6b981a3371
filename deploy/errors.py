"""Failures that a user can act on. The command line shows their message and no traceback."""


class PaleosweepError(Exception):
    """A run could not go on. What it had finished is kept."""


class InputError(PaleosweepError, ValueError):
    """The input or the options cannot be used as they are."""
