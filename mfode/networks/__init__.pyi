from .graph_reading import read_graph as read_graph
from .network import Network as Network
from .network import make_network_model as make_network_model
from .population import Population as Population
from .population import make_population_model as make_population_model
