from .peaks import find_maxima as find_maxima
from .statistics import compute_autocorrelation as compute_autocorrelation
