"""SIGINT and SIGPIPE handling. Python runs its handlers only between calls to compiled kernels."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def _set_handler(signal_number: int, handler: Any) -> Iterator[None]:
    """Only the main thread may set handlers, and a signal that the parent ignores stays so."""
    with ExitStack() as stack:
        previous = signal.getsignal(signal_number)
        is_ignored = signal_number == signal.SIGINT and previous == signal.SIG_IGN
        if threading.current_thread() is threading.main_thread() and not is_ignored:
            stack.callback(signal.signal, signal_number, signal.signal(signal_number, handler))
        yield


@contextmanager
def terminate_on_signals() -> Iterator[None]:
    """Let Ctrl-C or a closed pipe end the process at once and silently, even inside a kernel."""
    with ExitStack() as stack:
        stack.enter_context(_set_handler(signal.SIGINT, signal.SIG_DFL))
        if hasattr(signal, "SIGPIPE"):
            stack.enter_context(_set_handler(signal.SIGPIPE, signal.SIG_DFL))
        stack.callback(sys.stdout.flush)
        yield


@contextmanager
def defer_interrupt() -> Iterator[None]:
    """Deliver a Ctrl-C only after the block has finished."""
    received: list[int] = []
    try:
        with _set_handler(signal.SIGINT, lambda signal_number, _: received.append(signal_number)):
            yield
    finally:
        if received:
            signal.raise_signal(signal.SIGINT)
