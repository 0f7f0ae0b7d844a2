from .conditional import ConditionalSpectrum as ConditionalSpectrum
from .network import NetworkSpectrum as NetworkSpectrum
from .result import LyapunovSpectrum as LyapunovSpectrum
from .sweep import Sweep as Sweep
from .sweep import SweepPoint as SweepPoint
