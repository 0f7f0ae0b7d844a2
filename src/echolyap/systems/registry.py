"""The built-in systems, by name. To add one, define its right-hand side and an entry here."""

from echolyap.systems import classics, rijke
from echolyap.systems.system import System

BUILTIN_SYSTEMS: dict[str, System] = {
    "rijke": rijke.rijke,
    "rijke-delay": rijke.rijke_delay,
    "lorenz63": classics.lorenz63,
    "rossler": classics.rossler,
    "henon": classics.henon,
    "lorenz96": classics.lorenz96,
    "mackey-glass": classics.mackey_glass,
}
