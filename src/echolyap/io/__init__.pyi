from .atomic import write_atomically as write_atomically
from .recording import Recording as Recording
from .snapshots import Snapshots as Snapshots
