from .claim import Claim as Claim
from .ledger import Ledger as Ledger
from .verification import verify as verify
