"""``mfode bifurcations``: where the equilibria change with a symbol."""

from pathlib import Path

from mfode.base.option_parser import split_numbers
from mfode.cli.options import GameOptions, Numbers


def command(
    subject: str,
    /,
    *,
    game: GameOptions | None = None,
    between: Numbers = None,
    spectra: bool = False,
    out: Path | None = None,
    plot: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Find the exact values of a symbol at which equilibria appear, vanish or change stability.

    Parameters
    ----------
    subject
        A size, a model's name or a FILE.py, with one letter in place of a number: as in
        costly-signal:cost=c, or 2x2 --prior p,1-p.
    between
        The ends of the symbol's range, such as 0,3. By default it extends from 0 until a
        probability or a payoff turns negative.
    spectra
        Add the eigenvalues at each family's point to the table.
    out
        Save the table as .csv, .json, .tex or .html, and print the changes alone.
    plot
        Save the diagram as .pdf, .svg or .png.
    overwrite
        Replace a file that this command did not write, or that has been edited since.
    json
        Print one JSON document.
    """
    from mfode.base.files.checkpoint import open_output_files
    from mfode.base.table import check_table_path
    from mfode.cli.model_arguments import build_game_or_model
    from mfode.cli.output import print_json
    from mfode.equilibrium import bifurcations
    from mfode.model.fingerprint import fingerprint_model
    from mfode.plots.saving import check_figure_path, save

    source = build_game_or_model(subject, game, symbolic=True)
    if out:
        check_table_path(out)
    if plot:
        check_figure_path(plot)
    settings = {"fingerprint of the model": fingerprint_model(source), "between": between}
    with open_output_files("list of bifurcations", [out, plot], overwrite, settings) as checkpoint:
        result = bifurcations(source, None, between and split_numbers(between))  # type: ignore[arg-type]
        if out:
            checkpoint.write(out, result.table(spectra=spectra).save)
        if plot:
            from mfode.plots import off_screen

            with off_screen():
                checkpoint.write(plot, lambda path: save(result.plot(), path))
    if json:
        print_json(result.to_dict(spectra=spectra))
        return
    print(result.summary if out else result.table(spectra=spectra))
    if result.changes:
        print(f"\n{result.changes_table()}")
