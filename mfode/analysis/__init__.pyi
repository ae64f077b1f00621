from .pipeline import analyze as analyze
from .result import Analysis as Analysis
