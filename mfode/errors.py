"""The exceptions that mfode raises deliberately. Each message is one line that names the cause."""

import re

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def escape_controls(text: str, *, keep: str = "") -> str:
    r"""Escape each control character that is not in `keep` as Python does, such as ``\x1b``.

    A terminal would interpret them, and messages and results quote names from users' files.
    """
    return _CONTROL_CHARACTER.sub(
        lambda match: match[0] if match[0] in keep else repr(match[0])[1:-1], text
    )


class InputError(ValueError):
    """An invalid argument or input file."""

    def __str__(self) -> str:
        return escape_controls(super().__str__(), keep="\n")


class LimitError(InputError):
    """A request that exceeds one of the documented size limits."""


class NoFieldError(InputError):
    """The error for a rule, or a choice that invents options, that has no smooth mean field.

    `reason` holds the cause.
    """

    def __init__(self, subject: object, reason: str, kind: str = "rule") -> None:
        super().__init__(f"the {kind} {subject} has no smooth mean field: {reason}")
        self.reason, self._subject, self._kind = reason, str(subject), kind

    def __reduce__(self) -> tuple[object, ...]:
        return NoFieldError, (self._subject, self.reason, self._kind)
