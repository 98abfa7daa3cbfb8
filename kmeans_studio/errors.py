"""The one error that is shown to people as it stands."""

NO_MEMORY = "There is not enough memory. Close other programs, or use a smaller input."


class InputError(ValueError):
    """Something the user can mend. The message names the cause and what to do next."""
