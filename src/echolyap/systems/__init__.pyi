from . import rijke as rijke
from .lookup import resolve_system as resolve_system
from .registry import BUILTIN_SYSTEMS as BUILTIN_SYSTEMS
from .system import System as System
