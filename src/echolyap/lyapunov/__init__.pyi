from .covariant import CovariantVectors as CovariantVectors
from .covariant import compute_covariant_vectors as compute_covariant_vectors
from .exponents import LyapunovRun as LyapunovRun
from .exponents import compute_exponents as compute_exponents
from .exponents import compute_kaplan_yorke as compute_kaplan_yorke
from .qr import TangentMap as TangentMap
from .qr import compute_trajectory as compute_trajectory
