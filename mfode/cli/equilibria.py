"""``mfode equilibria``: list or count the families of equilibria."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from mfode.cli.options import GameOptions
from mfode.errors import InputError

if TYPE_CHECKING:
    from mfode.equilibrium.game.counts import CensusKind


def command(
    size: str,
    /,
    *,
    game: GameOptions | None = None,
    stable: bool = False,
    boundary: bool = False,
    in_lambda: Annotated[bool, Parameter(name="--lambda")] = False,
    count: bool = False,
    spectra: bool = False,
    out: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """List every family of equilibria, exactly and up to relabelling.

    Parameters
    ----------
    size
        States by signals, such as 3x3. Or a model's name or FILE.py, for its Nash equilibria with
        each choice as its own player. Or a network, such as petersen.
    stable
        Only the stable families, and a weighted game's limits on the boundary. Off the boundary,
        this works far past the limit of the census.
    boundary
        The families with an unused state or signal instead. Stable then means within the face.
    in_lambda
        The families of Λ, where dH/dt = 0, instead of the equilibria.
    count
        Print the counts alone.
    spectra
        Add the eigenvalues at each family's central point to the table.
    out
        Save the table as .csv, .json, .tex or .html, and print the counts.
    overwrite
        Replace a file that this command did not write, or that has been edited since.
    json
        Print one JSON document.
    """
    from mfode.base.files.checkpoint import open_output_files
    from mfode.base.table import check_table_path
    from mfode.cli.model_arguments import build_game_or_model
    from mfode.cli.output import print_json
    from mfode.equilibrium import equilibria
    from mfode.equilibrium.census import count_equilibria
    from mfode.model.settings import omit_settings

    source = build_game_or_model(size, game)
    kind: CensusKind = "boundary" if boundary else "interior"
    if in_lambda:
        kind = "lambda-boundary" if boundary else "lambda"
    if count and (out or spectra):
        raise InputError(
            "--count produces no table, so it cannot be combined with --out or --spectra"
        )
    if out:
        check_table_path(out)
    if count:
        counts = count_equilibria(source, kind, stable=stable)
        sys.set_int_max_str_digits(0)  # near 1000×1000 the counts pass Python's 4,300 digits
        print_json(counts.to_dict()) if json else print(counts)
        return

    settings = {**omit_settings(source.to_dict()), "families": kind, "stable": stable}
    with open_output_files("list of equilibria", [out], overwrite, settings) as checkpoint:
        census = equilibria(source, kind, stable=stable)
        if out:
            checkpoint.write(out, census.table(spectra=spectra).save)
    if json:
        print_json(census.to_dict(spectra=spectra))
    else:
        print(census.summary if out or not census.rows else census.table(spectra=spectra))
