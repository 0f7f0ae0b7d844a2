"""The status codes that integration kernels return, and the errors that they stand for."""

from echolyap._runtime.jit import compile_inline
from echolyap.errors import DivergenceError
from echolyap.lyapunov.qr import DEGENERATE_TANGENTS_MESSAGE

SUCCESS, DIVERGED, STEP_UNDERFLOW, HISTORY_FULL, SLIDING_MODE, DEGENERATE_TANGENTS = range(6)
STATE_BOUND = 1e100

_ADVICE = "Check the equations, parameters and initial state."
_MESSAGES = {
    DIVERGED: f"The solution blew up: a variable exceeded {STATE_BOUND:g} or became NaN. It grows "
    f"without bound, or blows up in finite time. {_ADVICE}",
    STEP_UNDERFLOW: "The step size underflowed: the solution blows up in finite time, leaves the "
    f"domain of the equations, slides along a discontinuity, or is too stiff. {_ADVICE}",
    HISTORY_FULL: "One delay spans more steps than the history can store: the solution blows up, "
    f"or the equations are too stiff for their delay. {_ADVICE}",
    SLIDING_MODE: "The trajectory is sliding along a discontinuity of the right-hand side, where "
    "tangent vectors are undefined. Smooth it, for example with tanh(100 * x) for sign(x).",
    DEGENERATE_TANGENTS: DEGENERATE_TANGENTS_MESSAGE,
}


@compile_inline
def has_diverged(value: float) -> bool:
    return not abs(value) < STATE_BOUND  # true for NaN


def check_status(status: int) -> None:
    if status != SUCCESS:
        raise DivergenceError(_MESSAGES[status])
