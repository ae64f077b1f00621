from . import ode as ode
from . import outcomes as outcomes
from . import plots as plots
from . import proofs as proofs
from . import rules as rules
from . import strategies as strategies
from . import sweeps as sweeps
from .analysis import analyze as analyze
from .claims import verify as verify
from .equilibrium import classify as classify
from .equilibrium import equilibria as equilibria
from .equilibrium import stable_graphs as stable_graphs
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .model import Game as Game
from .model import mean_field as mean_field
from .ode import flow as flow
from .proofs import check_lyapunov as check_lyapunov
from .strategies import classify_strategy as classify_strategy
from .sweeps import sweep as sweep
from .urn import load as load
from .urn import simulate as simulate

__version__: str
