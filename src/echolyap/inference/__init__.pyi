from .campaign import resolve_campaign as resolve_campaign
from .result import Inference as Inference
from .scan import compute_scan_row as compute_scan_row
from .scan_result import Scan as Scan
