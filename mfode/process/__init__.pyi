from .factory import make_process as make_process
from .game import EdgeProcess as EdgeProcess
from .game import GameProcess as GameProcess
from .general import UrnProcess as UrnProcess
from .measure import Measure as Measure
from .state import UrnState as UrnState
