from ._runtime.formatting import format_interval as format_interval
from ._runtime.rng import make_rng as make_rng
from .errors import DivergenceError as DivergenceError
from .errors import InputError as InputError
from .errors import NetworkWarning as NetworkWarning
from .inference.analysis import infer as infer
from .inference.esn import train_esn as train_esn
from .inference.scan import scan as scan
from .io.reading import inspect as inspect
from .networks.network import Network as Network
from .spectra.conditional import conditional_exponents as conditional_exponents
from .spectra.covariant import covariant_vectors as covariant_vectors
from .spectra.spectrum import spectrum as spectrum
from .spectra.sweep import sweep as sweep
from .systems.system import Delay as Delay
from .systems.system import Flow as Flow
from .systems.system import Map as Map

__version__: str
