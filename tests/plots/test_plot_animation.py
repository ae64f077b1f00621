"""Animation of one run, and runs in the plane of two probabilities."""

import base64
from io import BytesIO

import numpy as np
import pytest
from inspection import find_label_defects
from PIL import Image

import mfode
from mfode import Game, InputError, models, plots
from mfode.plots import animation

LOW_SIGNALS, BELIEVED = ("signal", "low", "costly"), ("act", "costly", "high")


@pytest.fixture(scope="module")
def costly_runs():
    return mfode.simulate(models.costly_signal(), 500, 2, rng=1, record=[1, 30, 500])


def test_unrecorded_run_animates_with_changing_line_widths(tmp_path):
    runs = mfode.simulate(Game(2, 2), 10**5, 3, rng=1)
    result = plots.animate(runs, 2, out=tmp_path / "run.gif", frames=4)
    assert (result.rounds[0], result.rounds[-1]) == (1, 10**5)
    assert base64.b64encode((tmp_path / "run.gif").read_bytes()).decode() in result._repr_html_()
    image = Image.open(BytesIO(result.gif))
    assert image.n_frames == len(result.rounds) == 4

    def get_blue_mask(frame):
        image.seek(frame)
        pixels = np.asarray(image.convert("RGB"), dtype=int)
        return pixels[..., 2] - pixels[..., 0] > 60

    assert (get_blue_mask(0) & ~get_blue_mask(3)).sum() > 500 and (
        get_blue_mask(3) & ~get_blue_mask(0)
    ).sum() > 500


def test_line_width_is_proportional_to_probability(costly_runs, monkeypatch):
    created_axes, create_axes = [], animation._create_animation_axes
    monkeypatch.setattr(
        animation,
        "_create_animation_axes",
        lambda c: created_axes.append(create_axes(c)) or created_axes[0],
    )
    assert plots.animate(costly_runs, 1).rounds == (1, 30, 500)
    ((urn_axes, curve_axes),) = created_axes
    ends = np.array(urn_axes.collections[0].get_segments())
    reading_order = np.lexsort([ends[:, 1, 1], ends[:, 0, 1], ends[:, 0, 0]])
    widths = np.array(urn_axes.collections[0].get_linewidths())[reading_order]
    probabilities = np.ravel([costly_runs.strategies[name][1] for name in ("signal", "act")])
    assert np.allclose(widths / widths.sum(), probabilities / probabilities.sum())
    assert np.allclose(curve_axes.lines[0].get_ydata(), costly_runs.record.expected_payoff[1])
    assert find_label_defects(urn_axes) == []


def test_strategy_plane_plots_both_probabilities(costly_runs):
    flow = mfode.flow(costly_runs.model, rounds=[1, 500])
    ax = plots.strategy_plane(costly_runs, LOW_SIGNALS, BELIEVED, flow=flow)
    probabilities = costly_runs.record.strategies
    x = probabilities["signal"].sel(run=1, state="low", signal="costly")
    y = probabilities["act"].sel(run=1, signal="costly", act="high")
    assert np.allclose(ax.lines[1].get_xydata(), np.column_stack([x, y]))
    assert np.allclose(ax.lines[-1].get_xdata(), flow.strategies["signal"][:, 1, 0])
    assert find_label_defects(ax) == []


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda runs: plots.animate(runs, out="run.mp4"), "end in .gif"),
        (lambda runs: plots.animate(runs, 2), "no run 2"),
        (lambda runs: plots.animate(runs, frames=301), "300"),
        (lambda _: plots.animate(mfode.simulate(Game(2, 2), 1)), "at least 2 rounds"),
        (lambda _: plots.animate(mfode.simulate(Game(101, 2), 5, 1)), "at most 100"),
        (lambda runs: plots.strategy_plane(runs, "signal", BELIEVED), "'act', signal, act"),
        (lambda runs: plots.strategy_plane(runs, ("act", "x", "low"), BELIEVED), "costly, free"),
    ],
)
def test_invalid_input_raises_with_cause(call, message_pattern, costly_runs):
    with pytest.raises((InputError, mfode.LimitError), match=message_pattern):
        call(costly_runs)
