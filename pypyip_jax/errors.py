"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """The input or an option cannot be used. The message names the cause and the remedy."""
