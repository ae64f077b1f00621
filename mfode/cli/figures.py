"""``mfode figures``: redraw the gallery."""

from pathlib import Path

from mfode.base.option_parser import split_numbers


def command(
    *names: str,
    out: Path = Path("figures"),
    format: str = "pdf,png",
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Redraw the gallery from fixed seeds. It needs no LaTeX and no display.

    Parameters
    ----------
    names
        Some of the figures, such as atlas or overview. By default, all.
    out
        The output directory.
    format
        Any of pdf, svg and png, separated by commas.
    overwrite
        Replace a file that this command did not write, or that has been edited since.
    json
        Print one JSON document, which lists the files.
    """
    from mfode.cli.output import print_json
    from mfode.gallery import draw_gallery

    paths = draw_gallery(out, names or None, split_numbers(format), overwrite=overwrite)
    if json:
        print_json({"files": list(map(str, paths))})
    else:
        for path in paths:
            print(path, flush=True)
