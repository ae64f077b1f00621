"""Animation of one run: its urns, its network or its population, above the learning curve."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from mfode.base.files.atomic_write import PathLike, check_writable, write_atomically
from mfode.base.formatting import format_quantity
from mfode.base.numbers import to_count
from mfode.errors import InputError
from mfode.plots.curves import set_rounds_axis
from mfode.plots.drawing import text
from mfode.plots.drawing.axes import draw_maximum_line
from mfode.plots.drawing.canvas import Canvas
from mfode.plots.drawing.style import (
    BLACK,
    LIGHT_GREY,
    POINTS_PER_INCH,
    off_screen,
    subplots,
    with_plot_style,
)
from mfode.plots.drawing.validation import check_type, parse_run_index
from mfode.plots.scenes import Scene, build_scene

if TYPE_CHECKING:
    from mfode.urn import Record, Runs

MAX_FRAMES = 300

_DOTS_PER_INCH, _COLOURS = 130, 128
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 120, 2000
_CURVE_HEIGHT = 115


@dataclass(frozen=True, repr=False)
class Animation:
    """A `gif`, which plays in a notebook. It has a frame for each of the `rounds`."""

    gif: bytes
    rounds: tuple[int, ...]
    _description: str = "The weights"

    def save(self, path: PathLike) -> None:
        """Write the GIF. An existing file is replaced atomically."""
        with write_atomically(_check_path(path)) as temporary:
            temporary.write_bytes(self.gif)

    def __repr__(self) -> str:
        return f"<Animation of rounds {self.rounds[0]:,} to {self.rounds[-1]:,}>"

    def _repr_html_(self) -> str:
        source = "data:image/gif;base64," + base64.b64encode(self.gif).decode()
        return f'<img src="{source}" alt="{self._description} as one run learns">'


@with_plot_style
def animate(
    runs: Runs,
    run: int = 0,
    *,
    out: PathLike | None = None,
    measure: str | None = None,
    frames: int = 60,
    positions: Mapping[Any, Any] | None = None,
) -> Animation:
    """Animate one run of a game or a model, for a notebook or as a GIF.

    Each choice has a panel, with its information sets on the left and its options on the right. The
    thickness of a line is the probability of that option. A network is drawn as by `network_graph`
    with its current weights, and a population as by `convention_map`.

    Parameters
    ----------
    runs : Runs
        From `mfode.simulate`. If they have no record, the run is replayed to make one.
    run : int
        The index of the run.
    out : path, optional
        A file named ``*.gif`` to write.
    measure : str, optional
        The measure of the curve: by default expected success, or for a `Model` expected payoff.
    frames : int
        The maximum number of frames. Frames are spread evenly over the recorded rounds, or on a
        log scale of rounds if `runs` has no record.
    positions : dict, optional
        For a network or a population, the (x, y) of each vertex.

    Returns
    -------
    Animation
    """
    from mfode.urn import Runs

    check_type(runs, "runs", Runs, "runs from mfode.simulate")
    index, name = parse_run_index(run, runs), runs.measure_name(measure)
    max_frames = to_count(frames, "frames", minimum=2, maximum=MAX_FRAMES)
    path = None if out is None else _check_path(out)
    one_run = runs[[index]]
    get_frames = cache(partial(_select_frames, one_run, max_frames))
    scene = build_scene(runs.process, one_run, get_frames, positions)
    rounds, values = get_frames().rounds, get_frames().measure(name)[0]

    scene_axes, curve_axes = _create_animation_axes(scene.background)
    curve_axes.plot(rounds, values, color=LIGHT_GREY, linewidth=1.1)
    set_rounds_axis(curve_axes, rounds)
    draw_maximum_line(curve_axes, runs.process.get_measure(name).maximum)
    curve_axes.set_ylabel(text.wrap_to_width(text.get_measure_label(name, runs.process), 80, 9))
    gif = _encode_gif(_render_frames(scene, scene_axes, curve_axes, rounds, values))
    animation = Animation(gif, (*rounds.tolist(),), scene.description)
    if path:
        animation.save(path)
    return animation


def _check_path(path: PathLike) -> Path:
    if Path(path).suffix.lower() != ".gif":
        raise InputError(f"cannot write {path}: an animation's name must end in .gif")
    return check_writable(path)


def _select_frames(run: Runs, max_frames: int) -> Record:
    """Return the record of one `run` at positive rounds, at most `max_frames` of them."""
    if np.count_nonzero(run.record_rounds) < 2:
        run = run.replay(0, record=max_frames)
    record = run.record
    if record is None or len(indices := np.flatnonzero(record.rounds)) < 2:
        raise InputError(
            f"a run needs at least 2 rounds to be animated, but runs.rounds is {run.rounds}"
        )
    ranks = np.linspace(0, len(indices) - 1, min(max_frames, len(indices)))
    indices = indices[ranks.round().astype(int)]
    arrays = {name: array[:, indices] for name, array in record.arrays.items()}
    return replace(record, rounds=record.rounds[indices], arrays=arrays)


def _create_animation_axes(background: Canvas) -> tuple[Axes, Axes]:
    """Return the axes of the scene, with its `background`, and those of the learning curve."""
    width = max(background.right - background.left, 270) + 60
    height = background.bottom - background.top + 10
    with off_screen():
        _, (scene_axes, curve_axes) = subplots(
            2,
            width=width / POINTS_PER_INCH,
            height=(height + _CURVE_HEIGHT) / POINTS_PER_INCH,
            height_ratios=(height, _CURVE_HEIGHT - 55),
        )
    return background.draw(scene_axes), curve_axes


def _render_frames(
    scene: Scene, scene_axes: Axes, curve_axes: Axes, rounds: Any, values: Any
) -> Iterator[Image.Image]:
    """Yield the frames by blitting the animated artists onto a static background."""
    (elapsed_curve,) = curve_axes.plot(
        [], [], "-o", color=BLACK, lw=1.1, ms=4, markevery=[-1], clip_on=False
    )
    elapsed_curve.set_in_layout(False)
    title = curve_axes.set_title("after 1 round", size=9)
    canvas = FigureCanvasAgg(curve_axes.figure)  # type: ignore[arg-type]
    canvas.figure.set_dpi(_DOTS_PER_INCH)
    elapsed_curve.set_data(rounds[:1], values[:1])
    canvas.draw()
    canvas.figure.set_layout_engine(None)
    elapsed_curve.set_animated(True)
    title.set_text("")
    canvas.draw()
    background, scene_artists = canvas.copy_from_bbox(canvas.figure.bbox), list[Artist]()
    for frame, round_number in enumerate(rounds.tolist()):
        for artist in scene_artists:
            artist.remove()
        overlay = Canvas()
        scene.draw_frame(overlay, frame)
        scene_artists = overlay.draw_over(scene.background, scene_axes)
        elapsed_curve.set_data(rounds[: frame + 1], values[: frame + 1])
        title.set_text(f"after {format_quantity(round_number, 'round')}")
        canvas.restore_region(background)
        for artist in (*scene_artists, elapsed_curve, title):
            canvas.figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(_COLOURS)


def _encode_gif(frames: Iterator[Image.Image]) -> bytes:
    first_frame, *later_frames = frames
    durations = [_FRAME_MILLISECONDS] * len(later_frames) + [_LAST_FRAME_MILLISECONDS]
    file = BytesIO()
    first_frame.save(
        file, "GIF", save_all=True, append_images=later_frames, duration=durations, loop=0
    )
    return file.getvalue()
