"""Public export of `write_atomically`: a lazy stub can name only modules of its own package."""

from echolyap._runtime.files import write_atomically

__all__ = ["write_atomically"]
