"""The two ways in which jamwatch stops with a message instead of a traceback."""


class InputError(Exception):
    """A mistake that the user can mend. The message names the file or key, and the mend."""


class RunError(Exception):
    """A run that began with good input and could not finish."""
