"""The gallery's figures by name, and their export to a directory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.style

from mfode import plots
from mfode.base.files.atomic_write import PathLike, make_writable_directory
from mfode.base.files.checkpoint import open_output_files
from mfode.errors import InputError
from mfode.gallery import learning, networks, other_models, theory
from mfode.plots.saving import check_format

# The PNGs are for screens; a manuscript takes the PDFs.
_DOTS_PER_INCH = 170
_MANIFEST_FILE = ".mfode-gallery"

FIGURES: dict[str, Callable[[], Any]] = {
    "overview": learning.draw_overview,
    "complete-graph": theory.draw_complete_graph,
    "perfect-graph": theory.draw_perfect_graph,
    "suboptimal-graph": theory.draw_suboptimal_graph,
    "weightings": theory.draw_weightings,
    "atlas": theory.draw_atlas,
    "spectra": theory.draw_spectra,
    "connections": theory.draw_connections,
    "simplex": theory.draw_simplex,
    "slice": theory.draw_simplex_slice,
    "runs": learning.draw_runs,
    "growth": learning.draw_growth,
    "strategies": learning.draw_strategies,
    "limit-law": learning.draw_limit_law,
    "horizons": learning.draw_horizons,
    "basins": learning.draw_basins,
    "pooling": learning.draw_pooling,
    "rules": learning.draw_rules,
    "categories": other_models.draw_categories,
    "two-senders": other_models.draw_two_senders,
    "hybrid-cycle": other_models.draw_hybrid_cycle,
    "bifurcation": other_models.draw_bifurcation,
    "invention": other_models.draw_invention,
    "network": networks.draw_network,
    "population": networks.draw_population,
}


def draw_gallery(
    out: PathLike = "figures",
    names: Iterable[str] | None = None,
    formats: Iterable[str] = ("pdf", "png"),
    *,
    overwrite: bool = False,
) -> Iterator[Path]:
    """Draw the gallery from fixed seeds, and yield each file once it is written.

    Parameters
    ----------
    out : path
        The output directory, which is created if needed. Other files in it are not modified.
    names : list of str, optional
        Some keys of `FIGURES`; by default all of them.
    formats : list of {"pdf", "svg", "png"}
    overwrite : bool
        Whether to replace files that the gallery did not write, or that have been edited since.
    """
    requested = list(dict.fromkeys(FIGURES if names is None else names))
    for name in requested:
        if name not in FIGURES:
            raise InputError(
                f"the gallery has no figure {name!r}; choose from {', '.join(FIGURES)}"
            )
    suffixes = list(dict.fromkeys(map(check_format, formats)))
    output_directory = make_writable_directory(out)
    files = {
        name: [output_directory / f"{name}.{suffix}" for suffix in suffixes] for name in requested
    }
    output_paths = [path for paths in files.values() for path in paths]
    with open_output_files("gallery", output_paths, overwrite, {}, _MANIFEST_FILE) as manifest:
        for name, paths in files.items():
            # The user's own matplotlibrc must not change the gallery.
            with matplotlib.style.context("default"), plots.off_screen():
                figure = FIGURES[name]()
                for path in paths:
                    manifest.write(path, partial(plots.save, figure, dpi=_DOTS_PER_INCH))
            yield from paths
