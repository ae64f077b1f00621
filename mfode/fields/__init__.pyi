from .drift import Time as Time
from .factory import mean_field as mean_field
from .network import EdgeField as EdgeField
from .network import NetworkField as NetworkField
from .network import NumericEdgeField as NumericEdgeField
from .numeric import NumericModelField as NumericModelField
from .symbolic import ModelField as ModelField
