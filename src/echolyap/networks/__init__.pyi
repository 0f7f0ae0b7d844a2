from .acceptance import validate_closed_loop as validate_closed_loop
from .base import ClosedLoopModel as ClosedLoopModel
from .config import TrainingConfig as TrainingConfig
from .fields.network import FieldNetwork as FieldNetwork
from .full_state import NetworkConfig as NetworkConfig
from .full_state import train_full_state_network as train_full_state_network
from .report import TrainingReport as TrainingReport
from .tuning import EchoStateConfig as EchoStateConfig
