"""``mfode verify``: check the paper claim by claim, or prove a model's identities."""

from functools import partial
from pathlib import Path

from mfode.cli.model_arguments import build_game_or_model
from mfode.cli.options import GameOptions
from mfode.errors import InputError

EXIT_FAILED = 1


def command(
    size: str | None = None,
    /,
    *,
    game: GameOptions | None = None,
    claim: list[str] | None = None,
    proofs: bool = False,
    skip_statistical: bool = False,
    seed: str = "0",
    out: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
) -> int:
    """Check the paper claim by claim, or one game, or a model. Exit with 1 if a check fails.

    Parameters
    ----------
    size
        States by signals, such as 6x4; a model, such as two-senders or my_model.py; or a network's
        graph, such as petersen. Without it, the paper is checked as a whole.
    claim
        Check only this statement, such as "Lemma 4.2" or 16, and give it in full with its proof.
        Can be repeated.
    proofs
        Give every row in full with its proof, on the screen or in a .tex file.
    skip_statistical
        Skip the tests that simulate the urn process.
    seed
        The seed of those tests.
    out
        Save the ledger as .csv, .json, .html, or .tex for pdflatex, and print the counts.
    overwrite
        Replace a file that this command did not write, or that has been edited since.
    json
        Print one JSON document.
    """
    from mfode.base.files.checkpoint import open_output_files
    from mfode.base.table import check_table_path
    from mfode.claims import verify
    from mfode.claims.ledger import describe_source
    from mfode.cli.output import print_json
    from mfode.model.fingerprint import fingerprint_model
    from mfode.model.settings import omit_settings

    if size is None and game not in (None, GameOptions()):
        raise InputError("game options require a size, as in: mfode verify 2x2 --prior 0.9,0.1")
    source = None if size is None else build_game_or_model(size, game)
    if out:
        check_table_path(out)
    if proofs and (out.suffix.lower() != ".tex" if out else json):
        raise InputError(
            f"--proofs writes to the screen or to a .tex file, not to {out or '--json'}"
        )

    includes_proofs = proofs or claim is not None
    game_settings = omit_settings(describe_source(source) or {})
    if source is not None and source.symbols:  # its description holds no tables
        game_settings["fingerprint of the model"] = fingerprint_model(source)
    settings = {**game_settings, "claims": claim, "statistical": not skip_statistical, "seed": seed}
    with open_output_files("ledger", [out], overwrite, settings) as checkpoint:
        ledger = verify(source, claims=claim, statistical=not skip_statistical, rng=seed)
        if out:
            checkpoint.write(out, partial(ledger.save, proofs=includes_proofs))
    if json:
        print_json(ledger.to_dict())
    elif out:
        print(ledger.summary)
    else:
        print(ledger.explain() if includes_proofs else ledger)
    return 0 if ledger.ok else EXIT_FAILED
