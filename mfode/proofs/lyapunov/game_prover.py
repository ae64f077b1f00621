"""The order in which the certificates for the paper's game are tried."""

from typing import Any

import sympy

from mfode.proofs.lyapunov.certificates import certify_as_monotone, certify_general_candidate
from mfode.proofs.lyapunov.monotone import compute_potential_ranges
from mfode.proofs.lyapunov.recognition import INFORMATION, POTENTIAL, Recogniser
from mfode.proofs.lyapunov.regions import Region
from mfode.proofs.lyapunov.strictness import is_strictly_increasing
from mfode.proofs.result import Step, StrictStep

_MARGIN = sympy.Rational(1, 1000)


class GameProver:
    """Certificates for a game. Each method raises `NoCertificate` if it finds none."""

    def __init__(self, region: Region) -> None:
        self.field, self.parameters = region.field, dict(region.ranges)
        self.form: Any = None

    def try_fast_certificates(self, candidate: Any) -> tuple[Step, ...]:
        """Certify `candidate` as an increasing function of H and I.

        It is strict if it strictly increases with I, since I is strict.
        """
        recogniser = Recogniser(self.field, self.parameters)
        self.form = recogniser.recognise(candidate)
        step = certify_as_monotone(recogniser, self.form)
        # F is 0 at the other bounds of the ranges, but H can be maximal where F is not 0.
        box = compute_potential_ranges(self.field.game) | self.parameters
        box[POTENTIAL] = box[POTENTIAL][0], box[POTENTIAL][1] + _MARGIN
        # With one state or one signal, H is the mean of w, and p is its variance.
        strict = (INFORMATION, POTENTIAL) if min(self.field.game.shape) == 1 else (INFORMATION,)
        is_strict = any(is_strictly_increasing(self.form, symbol, box) for symbol in strict)
        return (StrictStep(**vars(step)) if is_strict else step,)

    def try_slow_certificates(self, candidate: Any) -> tuple[Step, ...]:
        """Certify `candidate` by any of the other methods."""
        return certify_general_candidate(self.field, candidate, self.parameters)
