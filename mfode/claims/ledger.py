"""The ledger of claims, which `verify` returns."""

import re
import reprlib
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, ClassVar

from mfode.base.escaping import format_strict_json
from mfode.base.files.atomic_write import PathLike, write_text
from mfode.base.latex import encode_unicode, escape_latex
from mfode.base.table import Table, check_table_path
from mfode.claims.claim import LOCATION_PHRASES, Claim
from mfode.claims.registry import find_id
from mfode.errors import InputError
from mfode.model.assumptions import Assumptions
from mfode.model.game import Game
from mfode.model.model import Model
from mfode.proofs.result import Step

_LINE_WIDTH = 100
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_LEGEND = 'Only "all sizes" and "this size" are proofs. Ask for one claim to see what was checked.'
_COLUMNS = ("id", "statement", "verdict", "evidence", "detail", "false_alarm", "place")
_LATEX_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb,array,longtable}
\usepackage[margin=2cm]{geometry}
\setlength{\parindent}{0pt}
\renewcommand{\arraystretch}{1.3}
\begin{document}"""
_LATEX_HEADER = r"""\begin{longtable}{l>{\raggedright\arraybackslash}p{8.7cm}ll}
\hline
Claim & What was checked & Verdict & Evidence \\
\hline
\endhead"""


@dataclass(frozen=True, repr=False)
class Ledger(Sequence[Claim]):
    """The paper's statements in its order, or a model's, with one `Claim` for each check.

    ``ledger[k]`` is a row, and ``ledger["Lemma 4.2"]`` is the ledger of that statement's rows.

    Attributes
    ----------
    claims : tuple of Claim
    game : Game, Model or None
        What was checked, or None for the paper as a whole.
    seed : int or None
        The seed of the statistical rows, if there are any.
    assumptions : Assumptions
        The conditions on the symbols of the game or the model, under which the rows hold.
    """

    # The key under which JSON output holds `game`, and the verdicts that the summary leaves out.
    _source_key: ClassVar[str] = "model"
    _omitted_verdicts: ClassVar[tuple[str, ...]] = ("misprinted",)

    claims: tuple[Claim, ...]
    game: Game | Model | None = None
    seed: int | None = None
    assumptions: Assumptions = field(default_factory=Assumptions)

    def __len__(self) -> int:
        return len(self.claims)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            id = self._find_id(key)
            return replace(self, claims=tuple(claim for claim in self if claim.id == id))
        if isinstance(key, slice):
            return replace(self, claims=self.claims[key])
        return self.claims[key]

    def __bool__(self) -> bool:
        """Return True if a row holds and none failed, so ``assert verify(...)`` is a check."""
        return self.ok and any(self)

    @property
    def ok(self) -> bool:
        """Whether no row failed. A misprint with a true correction is not a failure."""
        return self.counts["failed"] == 0

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows with each verdict, and so the number of distinct misprints.

        ``"convention"``, ``"gap"`` and ``"refuted"`` are listed only if they occur.
        """
        defaults = dict.fromkeys(("holds", "misprinted", "unchecked", "failed"), 0)
        return defaults | Counter(claim.verdict for claim in self)

    @property
    def summary(self) -> str:
        """The counts, the assumptions and the false-alarm rate."""
        source_name = "The paper" if self.game is None else f"The {self.game}"
        shown_counts = {
            key: n for key, n in self.counts.items() if key not in self._omitted_verdicts
        }
        counts = ", ".join(f"{verdict} {count}" for verdict, count in shown_counts.items())
        rates = [claim.false_alarm for claim in self if claim.false_alarm is not None]
        text = f"{source_name}: {counts}. {self.assumptions}".rstrip()
        location_counts = Counter(claim.place for claim in self if claim.verdict == "misprinted")
        if location_counts:
            location_texts = (
                f"{location_counts[location]} {phrase}"
                for location, phrase in LOCATION_PHRASES.items()
                if location_counts[location]
            )
            text += f" Distinct misprints: {', '.join(location_texts)}."
        if rates:
            text += (
                f" Statistical rows: seed {self.seed}, false-alarm rate at most {sum(rates):g} if "
                "the hypotheses that they state are true."
            )
        return text

    def table(self) -> Table:
        """Return a table with one line for each row, including its detail."""
        rows = [[getattr(claim, column) for column in _COLUMNS] for claim in self]
        return Table(_COLUMNS, rows, self.summary)

    def explain(self) -> str:
        """Return every row in full, with the steps of its proofs. Formulas are in LaTeX."""
        return "\n\n".join(paragraph for claim in self for paragraph in _generate_paragraphs(claim))

    def to_dict(self) -> dict[str, Any]:
        """Return the ledger as JSON data, with the rows under ``"claims"``."""
        return {
            self._source_key: describe_source(self.game),
            "assumptions": self.assumptions.to_list(),
            "seed": self.seed,
            "ok": self.ok,
            "counts": self.counts,
            "claims": [claim.to_dict() for claim in self],
        }

    def to_json(self) -> str:
        """Return `to_dict` as strict JSON. Fractions are strings."""
        return format_strict_json(self.to_dict()) + "\n"

    def to_csv(self) -> str:
        """Return the table as CSV."""
        return self.table().to_csv()

    def to_html(self) -> str:
        """Return the table as HTML."""
        return self.table().to_html()

    def to_latex(self, *, proofs: bool = False) -> str:
        """Return a pdflatex document: the table and then, with `proofs`, each proof once."""
        rows = [
            rf"{escape_latex(claim.id)} & {_format_latex_text(claim.statement)} \newline "
            rf"{{\footnotesize {_format_latex_text(claim.detail)}}} & {claim.verdict} & "
            rf"{claim.evidence} \\"
            for claim in self
        ]
        table = [escape_latex(self.summary), _LATEX_HEADER, *rows, r"\hline", r"\end{longtable}"]
        appendix = [proof.to_latex() for claim in self for proof in claim.proofs if proofs]
        body = [encode_unicode("\n".join(table)), *dict.fromkeys(appendix)]
        return "\n".join([_LATEX_PREAMBLE, *body, r"\end{document}", ""])

    def save(self, path: PathLike, *, proofs: bool = False) -> None:
        """Write the ledger atomically as .csv, .json, .html or .tex; the last can hold `proofs`."""
        suffix = check_table_path(path).suffix.lower()
        if suffix == ".tex":
            write_text(path, self.to_latex(proofs=proofs))
        elif suffix == ".json":
            write_text(path, self.to_json())
        else:
            self.table().save(path)

    def __repr__(self) -> str:
        return "\n".join(
            [*self._generate_lines(), "", _LEGEND, _wrap_with_margin("", self.summary)]
        )

    def _repr_html_(self) -> str:
        return self.to_html()

    def _find_id(self, text: str) -> str:
        return find_model_claim_id(text, (claim.id for claim in self))

    def _generate_lines(self) -> Iterator[str]:
        """Yield the checked rows, and then the unchecked ones, grouped by their reason."""
        checked = [claim for claim in self if claim.verdict != "unchecked"]
        id_width = max((len(claim.id) for claim in checked), default=0)
        for claim in checked:
            margin = f"{claim.id:<{id_width}}  {claim.verdict:<10}  {claim.evidence:<14}  "
            yield _wrap_with_margin(margin, claim.statement)
            if claim.verdict != "holds":
                yield _wrap_with_margin(" " * len(margin), claim.detail)
        unchecked = sorted(
            (claim for claim in self if claim.verdict == "unchecked"), key=_get_detail
        )
        for reason, claims in groupby(unchecked, _get_detail):
            ids = ", ".join(dict.fromkeys(claim.id for claim in claims))
            yield "\n" + _wrap_with_margin("unchecked: ", f"{ids}. {reason}")


class PaperLedger(Ledger):
    """A ledger of the paper's statements, in general or for one game."""

    _source_key = "game"
    _omitted_verdicts = ()

    game: Game | None

    @property
    def summary(self) -> str:
        """The counts, the false-alarm rate, and how to read a weighted game's rows."""
        if self.game is None or not self.game.is_weighted:
            return super().summary
        remark = "In H, F, N, p, P, Q and k, each efficiency y carries its weight w."
        return f"{super().summary} {remark}"

    def _find_id(self, text: str) -> str:
        return find_id(text)


def find_model_claim_id(text: object, ids: Iterable[str]) -> str:
    """Return the one of a model's `ids` that matches `text`, ignoring case."""
    id_by_lowercase = {id.lower(): id for id in ids}
    if id := id_by_lowercase.get(re.sub(r"[\s_-]+", " ", str(text).strip().lower())):
        return id
    raise InputError(
        f"the ledger of this model has no claim {reprlib.repr(text)}, only "
        + ", ".join(id_by_lowercase.values())
    )


def describe_source(game: Game | Model | None) -> dict[str, Any] | None:
    """Return `game` as JSON data. A game or a model with symbols is only named."""
    if game is not None and game.symbols:
        return {"name": str(game), "symbols": sorted(map(str, game.symbols))}
    return None if game is None else game.to_dict()


def _get_detail(claim: Claim) -> str:
    return claim.detail


def _wrap_with_margin(margin: str, text: str) -> str:
    """Wrap `text` beside `margin`, without breaking a matrix or a short bracket."""
    protected = re.sub(
        r"\[[^]]{,40}]|\([^()]{,20}\)", lambda match: match[0].replace(" ", _NO_BREAK_SPACE), text
    )
    lines = textwrap.fill(
        protected, _LINE_WIDTH, initial_indent=margin, subsequent_indent=" " * len(margin)
    )
    return lines.replace(_NO_BREAK_SPACE, " ")


def _format_latex_text(text: str) -> str:
    """Escape `text` for LaTeX, and typeset the subscripts of x_ij and M1."""
    return re.sub(r"\\_([a-z0-9]+)|(?<=\bM)([12])", r"\\textsubscript{\1\2}", escape_latex(text))


def _generate_paragraphs(claim: Claim) -> Iterator[str]:
    heading = f"{claim.id}: {claim.verdict} (evidence: {claim.evidence})"
    yield "\n".join(
        [heading, _wrap_with_margin("", claim.statement), _wrap_with_margin("", claim.detail)]
    )
    for proof in claim.proofs:
        for step in (Step("The claim is", proof.formula), *proof.steps):
            lines = [_wrap_with_margin("  ", step.text), textwrap.indent(step.formula, " " * 6)]
            yield "\n".join(filter(None, lines))
