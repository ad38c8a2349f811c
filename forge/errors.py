"""The one exception for bad usage and bad input."""


class ForgeError(Exception):
    """Names the cause and the mend. The command line prints it and exits with 2."""
