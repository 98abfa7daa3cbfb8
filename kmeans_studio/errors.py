"""The one error that is shown to people as it stands."""


class InputError(ValueError):
    """Something the user can mend. The message names the cause and what to do next."""
