"""Lyapunov spectra from time series and from equations.

Each package lists its public names in `__init__.pyi`. They are imported on first use, so that
`echolyap --help` and small jobs start at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.1.0"
