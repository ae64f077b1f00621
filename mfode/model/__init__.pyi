from . import numeric as numeric
from .game import Game as Game
from .model import Model as Model
from .moves import Chance as Chance
from .moves import Choice as Choice
from .moves import Lookup as Lookup
from .symbolic import MeanField as MeanField
from .weight_table import WeightTable as WeightTable
