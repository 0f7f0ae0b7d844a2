"""The exceptions that echolyap raises."""


class InputError(ValueError):
    """The user's data, equations or settings cannot be used. The message says why."""


class DivergenceError(InputError):
    """A trajectory or its tangent vectors left the range of floating-point numbers."""


class NetworkWarning(UserWarning):
    """The closed loop of a trained network does not resemble its training data."""
