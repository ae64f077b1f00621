"""Classes of modal strategy profiles in observed data: a table of counts, or a log of rounds."""

import html
import math
import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_exact_or_rounded, format_quantity
from mfode.base.reading.coercion import is_table, read_array
from mfode.base.reading.labelled_array import NOTHING_SKIPPED, LabelledArray, Skipped
from mfode.equilibrium.model_check import require_independent_choices
from mfode.errors import InputError
from mfode.graphs.canonical import group_equal
from mfode.graphs.greedy_policy import are_perfect, fill_unreached_urns, find_modal_options
from mfode.graphs.policy_labels import describe_signals, label_profiles
from mfode.model import roles
from mfode.model.contraction import compute_expected_payoff, normalise_weights
from mfode.model.game import Game, get_axes
from mfode.model.labelling import adopt_log_labels, is_symmetric, select_values
from mfode.model.model import Model
from mfode.outcomes.play import Play, group_outcomes_by_profile, group_profiles
from mfode.outcomes.shares import Indices, Outcomes, Source
from mfode.process.factory import ProcessLike, make_process
from mfode.process.game import GameProcess
from mfode.process.general import UrnProcess

# For each move, an array ``[trial, what it sees..., value]``.
MoveCounts = dict[str, NDArray[np.float64]]

_ONE_STATE_LABEL = "only one state observed"


@dataclass(frozen=True, eq=False, repr=False)
class ObservedPlay(Play):
    """The modal profiles with one label and payoff. The label holds for each trial as it is."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObservedPlay) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[str, float]:
        return self.label, round(self.mean, 12)


@dataclass(frozen=True, eq=False, repr=False)
class ObservedOutcomes(Outcomes):
    """Outcomes of data, with what was `skipped`, and the `partial` trials that missed a state."""

    skipped: Skipped = NOTHING_SKIPPED
    partial: tuple[int, ...] = ()

    @property
    def remarks(self) -> list[str]:
        """The lines that say how the data were restricted."""
        sample = format_quantity(len(self.partial), self.source.trial)
        partial = f"Classified on only the observed states: {sample}" if self.partial else ""
        return [line for line in (partial, str(self.skipped)) if line]

    def to_dict(self) -> dict[str, Any]:
        """Return the outcomes as JSON data."""
        return super().to_dict() | {"partial": len(self.partial), "skipped": self.skipped._asdict()}

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.remarks])

    def _repr_html_(self) -> str:
        remarks = (f"<p>{html.escape(line)}</p>" for line in self.remarks)
        return "".join([super()._repr_html_(), *remarks])


def observed_play(
    data: Any,
    model: ProcessLike | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    each: str | None = None,
    confidence: float = 0.95,
) -> ObservedOutcomes:
    """Classify the modal strategy profile of `data`: each information set's most frequent option.

    Parameters
    ----------
    data : path, DataFrame or matrix
        A log with a row for each round, or a long table with a column of counts. For a game it may
        be a matrix of counts, with states as rows.
    model : Game, Model or UrnProcess, optional
        By default, the game of the states and signals in the data. In a game, the receiver is taken
        to read each signal as the state that sends it most; ``game.model`` reads a column of acts.
        Values that are only numbered take their names from the data.
    columns : list of str, optional
        The titles of the columns: state and signal for a game, and for a model each move that is
        chosen or seen, in the order of play. One more title names a column of counts.
    each : str, optional
        The title of a column, such as ``pair``, whose values are classed separately.
    confidence : float

    Returns
    -------
    Outcomes
        Its ``by_trial()`` lists the class of each pair, based on the states that the pair saw;
        ``partial`` has the indices of those that did not see all. One whose profile reaches an
        information set that its data never show counts as unsettled. ``skipped.round_count`` is the
        number of unplayed rounds.

    Examples
    --------
    >>> observed_play([[9, 1, 0], [0, 7, 2], [1, 8, 0]])[0].label
    'partial pooling of 2 states'
    """
    source = Path(data) if isinstance(data, str) else data
    if model is None:
        process, table, counts = _count_signals(None, source, columns, each)
    else:
        process, table, counts = _count_moves(make_process(model), source, columns, each)
    model, full_model = process.source, process.model
    names = (table.labels[0] if each else None) or ("1",)
    for choice in full_model.choices:
        option_counts = counts[choice.name]
        if (
            (option_counts < 0).any()
            or not np.isfinite(option_counts).all()
            or not option_counts.any()
        ):
            raise InputError(
                "counts must be finite and not negative, and not all 0; got "
                f"{reprlib.repr(option_counts.tolist())}"
            )
        if option_counts[:, ~choice.allowed].any():
            raise InputError(f"the data have a {choice.name} that the model forbids")
    payoffs, is_settled = np.zeros(len(names)), np.zeros(len(names), bool)
    sample = format_quantity(len(names), each or "table")
    origin = Source(name="data", trial=each or "table", sample=sample, title=f"Play in {sample}")
    # With no trial settled yet, this gives only the headings and the nearby families.
    strategies = _compute_strategies(full_model, counts)
    template = group_outcomes_by_profile(model, strategies, origin, confidence, settled=is_settled)
    classes: list[tuple[Play, Indices]] = []
    partial: list[int] = []
    for trials, indices in _group_by_states(full_model, counts):
        targets = process.target_moves.items()
        indices |= {act: indices[state] for act, state in targets if state in indices}
        restricted = select_values(full_model, indices)
        restricted_counts = {
            choice.name: counts[choice.name][trials] for choice in restricted.choices
        }
        for choice in restricted.choices:
            for axis, move in enumerate(choice.dims, 1):
                if move in indices:
                    choice_counts = restricted_counts[choice.name]
                    restricted_counts[choice.name] = choice_counts.take(indices[move], axis)
        payoffs[trials] = compute_expected_payoff(
            restricted, _compute_strategies(restricted, restricted_counts)
        )
        for play, members in _classify_trials(
            restricted, restricted_counts, is_restricted=bool(indices)
        ):
            classes.append((play, trials[members]))
            is_settled[trials[members]] = True
        partial += trials.tolist() if indices else []
    unsettled_remark = (
        "; a profile is unsettled if it reaches an information set that is not in the data"
    )
    return ObservedOutcomes(
        model,
        replace(template.source, remark="" if is_settled.all() else unsettled_remark),
        _merge_classes(classes),
        None if is_settled.all() else np.flatnonzero(~is_settled),
        confidence,
        payoffs=payoffs,
        names=names,
        near=template.near,
        skipped=table.skipped,
        partial=tuple(sorted(partial)),
    )


def _check_log(source: Any) -> Any:
    if not is_table(source):
        raise InputError(f"a log of rounds is a file or a data frame, not {reprlib.repr(source)}")
    return source


@singledispatch
def _count_moves(
    process: UrnProcess, source: Any, columns: Any, each: str | None
) -> tuple[UrnProcess, LabelledArray, MoveCounts]:
    """Return the process with the labels of the data, the table, and the counts of each move."""
    model = process.model
    require_independent_choices(
        model,
        "observed_play",
        "pass the model without weights= and invention=, which a log does not show",
    )
    source = _check_log(source)
    moves = [name for name in model.names if any(name in c.dims for c in model.choices)]
    axes: dict[str, Any] = dict.fromkeys(moves)
    table = read_array(source, "the data", axes, columns=columns, group=each, warn=False)
    if table.layout != "wide":
        move_labels = zip(moves, table.labels[-len(moves) :], strict=True)
        model = adopt_log_labels(model, {name: side or () for name, side in move_labels})
    table = read_array(table, "the data", {name: model[name].labels for name in moves}, group=each)
    shape = tuple(model[name].size for name in moves)
    if table.shape[-len(moves) :] != shape:
        raise InputError(f"the counts by {', '.join(moves)} must have the shape {shape}")
    joint, counts = table.entries.astype(float).reshape(-1, *shape), {}
    for move in (model[name] for name in moves if {*model[name].dims} <= {*moves}):
        retained_axes = [0, *(1 + moves.index(name) for name in move.dims)]
        counts[move.name] = np.einsum(joint, list(range(joint.ndim)), retained_axes)
    return make_process(model, process.rule), table, counts


@_count_moves.register(GameProcess)
def _count_signals(
    process: GameProcess | None, source: Any, columns: Any, each: str | None
) -> tuple[UrnProcess, LabelledArray, MoveCounts]:
    """Count by state and signal alone. Without a process, the data define the game."""
    game, rule = (None, None) if process is None else (process.source, process.rule)
    source = _check_log(source) if each or columns else source
    table = read_array(source, "the data", get_axes(game), columns=columns, group=each, warn=False)
    if game is not None and table.shape[-2:] != game.shape:
        raise InputError(f"the counts of a {game.size} game cannot have the shape {table.shape}")
    settings = () if game is None else (game.prior, game.reward, game.initial)
    game = Game(*table.sides[-2:], *settings)
    edges = table.entries.astype(float).reshape(-1, *game.shape)
    counts = {"state": edges.sum(axis=-1), "signal": edges, "act": edges.mT}
    return make_process(game, rule), table, counts


def _group_by_states(model: Model, counts: MoveCounts) -> Iterator[tuple[Indices, dict[str, Any]]]:
    """Yield the trials that saw the same states, and the indices of those, unless they are all."""
    states = [move for move in roles.find_states(model) if not move.sees and move.name in counts]
    seen = {move.name: counts[move.name] > 0 for move in states}
    trial_count = len(counts[model.choices[0].name])
    keys = (
        b"".join(seen_mask[k].tobytes() for seen_mask in seen.values()) for k in range(trial_count)
    )
    for trials in group_equal(keys):
        indices = {}
        for move in states:
            is_seen, is_possible = seen[move.name][trials[0]], move.table.floats > 0
            if (is_possible & ~is_seen).any() and (is_possible & is_seen).any():
                indices[move.name] = np.flatnonzero(is_seen).tolist()
        yield np.array(trials), indices


def _compute_strategies(model: Model, counts: MoveCounts) -> MoveCounts:
    """Return the relative frequencies, which are uniform at an unobserved information set."""
    weights = {}
    for choice in model.choices:
        is_observed = counts[choice.name].any(axis=-1, keepdims=True)
        weights[choice.name] = np.where(is_observed, counts[choice.name], choice.allowed)
    return normalise_weights(weights)


def _classify_trials(
    model: Model, counts: MoveCounts, *, is_restricted: bool
) -> Iterator[tuple[Play, Indices]]:
    """Yield each class with its settled trials. Every trial is labelled from its own profile."""
    favoured = find_modal_options(model, _compute_strategies(model, counts))
    is_settled = np.ones(len(counts[model.choices[0].name]), bool)
    for name, options in favoured.items():
        is_unobserved = options.any(axis=-1) & ~counts[name].any(axis=-1)
        is_settled &= ~is_unobserved.reshape(len(is_settled), -1).any(axis=1)
    trials = np.flatnonzero(is_settled)
    if not len(trials):
        return
    modal_strategies = normalise_weights(
        fill_unreached_urns(
            {name: modal_options[trials] for name, modal_options in favoured.items()}
        )
    )
    labels = label_profiles(model, modal_strategies, are_perfect(model, modal_strategies))
    means = compute_expected_payoff(model, modal_strategies).round(12).tolist()
    # Which signal is sent tells classes apart only if the signals are not interchangeable.
    details = [""] * len(trials)
    if len(trials) > 1 and not all(is_symmetric(model, [c.name]) for c in model.choices[:-1]):
        details = describe_signals(model, modal_strategies)
    variant_counts = Counter(label for label, _ in {*zip(labels, details, strict=True)})
    labels = [
        f"{label} ({detail})" if detail and variant_counts[label] > 1 else label
        for label, detail in zip(labels, details, strict=True)
    ]
    for group in group_equal(zip(labels, means, strict=True)):
        members = trials[list(group)]
        (play,) = group_profiles(
            model, {name: modal_options[members[:1]] for name, modal_options in favoured.items()}
        )
        if is_restricted and math.prod(move.size for move in roles.find_states(model)) == 1:
            yield replace(play, label=_ONE_STATE_LABEL, is_perfect=False), members
        else:
            yield replace(play, label=labels[group[0]]), members


def _merge_classes(classes: list[tuple[Play, Indices]]) -> dict[Play, Indices]:
    """Join the classes with one label and payoff, and add the payoff to a label that is shared."""
    groups = group_equal((play.label, round(play.mean, 12)) for play, _ in classes)
    label_counts = Counter(classes[group[0]][0].label for group in groups)
    merged: dict[Play, Indices] = {}
    for group in groups:
        play = classes[group[0]][0]
        if label_counts[play.label] > 1:
            play = replace(
                play, label=f"{play.label} (payoff {format_exact_or_rounded(play.payoff)})"
            )
        key = ObservedPlay(*(getattr(play, field.name) for field in fields(play)))
        merged[key] = np.sort(np.concatenate([classes[index][1] for index in group]))
    return merged
