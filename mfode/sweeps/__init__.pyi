from .measures import MEASURES as MEASURES
from .runner import sweep as sweep
from .tables import long_table as long_table
from .tables import sweep_table as sweep_table
