from .drift import check_submartingale as check_submartingale
from .drift import expected_increment as expected_increment
from .one_game import prove_game as prove_game
from .result import Proof as Proof
from .result import Step as Step
from .result import latex_document as latex_document
