from .estimates import Estimate as Estimate
from .history import History as History
from .measures import MEASURES as MEASURES
from .record import Record as Record
from .request import log_spaced as log_spaced
from .runs import Runs as Runs
from .simulation import load as load
from .simulation import simulate as simulate
