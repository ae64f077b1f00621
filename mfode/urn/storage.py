"""Runs on disk: netCDF, which xarray and other tools can read too.

Format 2 has the result's arrays as variables, and its settings as attributes in JSON text: among
them a ``game`` or a ``model``. A checksum covers both. The main measures are written beside them
for other tools; `load` computes these again. Runs count up from ``first_run``, unless there is a
variable ``run_number``. A file holds no code, and loading runs none.

Format 3 adds shared weight tables, lookups and invention to a model. Runs without these are still
written in format 2, so that earlier releases can read them.
"""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from mfode import __version__
from mfode.base.files.atomic_write import PathLike, check_writable
from mfode.base.netcdf import has_checksum_mismatch, is_netcdf
from mfode.base.runtime.memory import check_memory
from mfode.errors import InputError
from mfode.model.game import Game
from mfode.model.lookups import list_lookups
from mfode.model.model import Model
from mfode.model.moves import list_coordinates
from mfode.process import GameProcess, UrnProcess, make_process
from mfode.process.state import Arrays
from mfode.rules.rule import require
from mfode.rules.serialization import describe_rule, restore_rule
from mfode.urn.measures.selection import find_number_gaps
from mfode.urn.migration import CountingProcess, convert_format_1
from mfode.urn.request import RECORDED_PREFIX

FORMAT = "mfode runs"
FORMAT_VERSION = 3

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CHECKSUM_ERROR = "is damaged or was edited: its checksum does not match its contents"
_SETTING_NAMES = ("game", "model", "rule", "seed", "method", "first_run", "stages", "arrays")
# The dimensions of the arrays that any process may have, after ``run``.
_COMMON_DIMENSIONS = {
    "working_state": ("layer", "entry"),
    "history": ("played_round", "move"),
    "run_number": (),
}
# A move with one of these names gets an underscore after it, whether or not the file has the array.
_RESERVED_NAMES = (
    *_COMMON_DIMENSIONS,
    *("counts", "weights", "sender_strategy", "receiver_weights", "receiver_strategy", "successes"),
    *("expected_success", "earned", "cumulative_payoff", "expected_payoff", "settled", "graphs"),
)


def to_dataset(fields: dict[str, Any], derived: Arrays) -> xarray.Dataset:
    """Return the `fields` of a `Runs` and the arrays `derived` from them, as a dataset."""
    process, arrays, record_rounds = fields["process"], fields["arrays"], fields["record_rounds"]
    dimensions, axes = _name_dimensions(process)
    runs = fields["run_numbers"]
    if len(find_number_gaps(runs)):
        arrays = arrays | {"run_number": runs}
    coordinates = {"run": runs, **axes}
    if len(record_rounds):
        coordinates["round"] = record_rounds
    settings = {
        **{key: json.dumps(data) for key, data in process.describe_source().items()},
        "rule": json.dumps(describe_rule(process.rule) | {"identity": fields["rule_identity"]}),
        "seed": str(fields["seed"]),  # it may be too long for a netCDF integer
        "method": fields["method"],
        "first_run": str(runs[0]),
        "stages": json.dumps(fields["stages"]),
        "arrays": json.dumps(sorted(arrays)),
    }
    versions = {"mfode": __version__} | {name: version(name) for name in ("numpy", "numba")}
    attributes = {
        "format": FORMAT,
        "format_version": _choose_format_version(process.model),
        "versions": json.dumps(versions),
        "rounds": fields["rounds"],
        **settings,
        "checksum": _compute_checksum(settings, arrays, record_rounds),
    }
    variables = {}
    for name, array in (arrays | derived).items():
        leading_dimensions = ("run", "round") if name.startswith(RECORDED_PREFIX) else ("run",)
        variables[name] = (
            (*leading_dimensions, *dimensions[name.removeprefix(RECORDED_PREFIX)]),
            array,
        )
    return xarray.Dataset(variables, coordinates, attributes)


def check_runs_path(path: PathLike) -> Path:
    """Return `path` if runs can be saved there."""
    require(
        is_netcdf(path),
        f"cannot write {path}: runs are netCDF, so end the name in .nc; a table has .table().save",
    )
    return check_writable(path)


def read_fields(path: PathLike) -> dict[str, Any]:
    """Read the fields of the `Runs` in the file `path`."""
    file = Path(path).expanduser()
    require(file.is_file(), f"there is no file {path}")
    with file.open("rb") as stream:
        require(stream.read(8) == _HDF5_SIGNATURE, f"{path} is not a file of mfode runs")
        require(not has_checksum_mismatch(stream), f"{path} {_CHECKSUM_ERROR}")
        try:
            with xarray.open_dataset(stream, engine="h5netcdf", decode_cf=False) as dataset:
                return _parse_dataset(dataset, path)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # HDF5 raises almost any exception type on a corrupt file
            raise InputError(f"{path} is damaged, and cannot be read") from error


def _parse_dataset(dataset: xarray.Dataset, path: PathLike) -> dict[str, Any]:
    attributes = dataset.attrs
    require(str(attributes.get("format")) == FORMAT, f"{path} is not a file of mfode runs")
    require(
        attributes["format_version"] in range(1, FORMAT_VERSION + 1),
        f"{path} has format {attributes['format_version']}, and this mfode reads formats up to "
        f"{FORMAT_VERSION}: upgrade mfode",
    )
    settings = {name: attributes[name] for name in _SETTING_NAMES if name in attributes}
    variables = {name: dataset[name] for name in json.loads(settings["arrays"])}
    size = sum(variable.nbytes for variable in variables.values())
    check_memory(size, f"the runs in {path}", "open the file with xarray, and read a part")
    arrays = {name: variable.to_numpy() for name, variable in variables.items()}
    record_rounds = dataset["round"].to_numpy() if "round" in dataset else np.zeros(0, np.int64)
    require(
        attributes["checksum"] == _compute_checksum(settings, arrays, record_rounds),
        f"{path} {_CHECKSUM_ERROR}",
    )
    stages = tuple(json.loads(settings["stages"]))
    source_class, key = (Game, "game") if "game" in settings else (Model, "model")
    rule = json.loads(settings["rule"])
    consecutive_numbers = int(settings["first_run"]) + np.arange(dataset.sizes["run"])
    fields = {
        "game": source_class.from_dict(json.loads(settings[key])),
        "rule": rule,
        "rule_identity": rule.get("identity"),
        "rounds": stages[-1],
        "seed": int(settings["seed"]),
        "method": settings["method"],
        "run_numbers": arrays.pop("run_number", consecutive_numbers),
        "stages": stages,
        "record_rounds": record_rounds,
        "arrays": arrays,
    }
    if attributes["format_version"] == 1:
        fields = convert_format_1(fields)
    source, restored_rule = fields.pop("game"), restore_rule(fields.pop("rule"))
    process = make_process(source, restored_rule)
    if "counts" in fields["arrays"] and "counts" not in process.tallies:
        process = CountingProcess(source, restored_rule)
    elif "receiver_weights" in fields["arrays"]:  # a GameProcess may have had the paper's rule
        process = GameProcess(source, restored_rule)
    return fields | {"process": process}


def _choose_format_version(model: Model) -> int:
    return 3 if model.has_shared_weights or model.has_invention or list_lookups(model) else 2


def _name_dimensions(process: UrnProcess) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Return the dimensions of each array, and the coordinates along each move's dimension.

    A move that has the name of an array or of another dimension gets an underscore after it.
    """
    model = process.model
    schema = process.state_schema | process.exported_arrays | {process.default_measure: ()}
    reserved_names = {
        prefix + name for name in (*_RESERVED_NAMES, *schema) for prefix in ("", RECORDED_PREFIX)
    }
    reserved_names.update(*_COMMON_DIMENSIONS.values())
    dimension_by_move = {}
    for name in model.names:
        dimension = name
        while dimension in reserved_names or (dimension != name and dimension in model.names):
            dimension += "_"
        dimension_by_move[name] = dimension
    dimensions = {
        name: [dimension_by_move[move] for move in moves] for name, moves in schema.items()
    }
    coordinates = {dimension_by_move[move.name]: list_coordinates(move) for move in model.moves}
    return _COMMON_DIMENSIONS | dimensions, coordinates


def _compute_checksum(settings: dict[str, str], arrays: Arrays, record_rounds: Any) -> str:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for array in (record_rounds, *(arrays[name] for name in sorted(arrays))):
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
