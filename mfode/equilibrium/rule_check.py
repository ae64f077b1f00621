"""The check that a process has the only rule for which equilibria are enumerated."""

from mfode.errors import InputError
from mfode.process.general import UrnProcess


def require_papers_rule(process: UrnProcess, operation_name: str) -> None:
    """Raise `InputError` unless `process` has the paper's rule."""
    if not process.rule.is_papers:
        raise InputError(
            f"{operation_name} needs the paper's rule, and this process has {process.rule}. Use "
            "find_rest_points or classify for that rule, or pass process.source for the paper's"
        )
