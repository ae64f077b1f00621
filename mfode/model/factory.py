"""Model factories, whose settings can be given on the command line or swept."""

import inspect
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

from mfode.base.files.private_paths import omit_directories
from mfode.base.formatting import truncate_middle
from mfode.base.numbers import to_fraction
from mfode.errors import InputError
from mfode.model.model import Model

_OPTION_NAMES = {"prior": "--prior (priors=)", "initial": "--initial (initial=)"}


@dataclass(frozen=True)
class ModelFactory:
    """A function that builds a model, with some of its `settings` bound."""

    name: str
    function: Callable[..., Any]
    settings: dict[str, Any]
    is_from_cli: bool = False  # labels on the command line show decimals as fractions

    def __call__(self, **changes: Any) -> Model:
        """Build the model, with `changes` overriding `settings`."""
        settings, signature = self.settings | changes, inspect.signature(self.function)
        try:
            signature.bind(**settings)
        except TypeError as error:
            parameter_list = ", ".join(signature.parameters) or "none"
            raise InputError(f"{self.name}: {error}; its settings are {parameter_list}") from None
        try:
            model = self.function(**settings)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{self.name} fails with {type(error).__name__}: {error}") from error
        if not isinstance(model, Model):
            raise InputError(f"{self.name} must return a Model, not {reprlib.repr(model)}")
        # The built-in models record their own settings.
        is_built_in = getattr(self.function, "__module__", None) == "mfode.models"
        return model if is_built_in else model.with_settings(**settings)

    def check_options(self, options: dict[str, Any], swept: dict[str, Any]) -> None:
        """Raise `InputError` if the ``prior`` or ``initial`` in `options` cancels a setting.

        `swept` holds one value of each argument that a sweep varies.
        """
        settings = self.settings | swept
        for name in options.keys() & settings.keys():
            raise InputError(
                f"{name} is given twice, as a setting of {self.name} and as "
                f"{_OPTION_NAMES[name]}: remove one of them"
            )
        for name in self.settings if options else ():
            other_settings = {key: value for key, value in settings.items() if key != name}
            try:
                baseline = replace(self, settings=other_settings)()
            except InputError:
                continue  # the setting is required
            check_distinct([self(**swept), baseline], options, name)

    @property
    def parameters(self) -> list[str]:
        """The names of all its settings."""
        return list(inspect.signature(self.function).parameters)

    def __str__(self) -> str:
        settings = ",".join(
            f"{k}={format_short_value(v, self.is_from_cli)}" for k, v in self.settings.items()
        )
        name = omit_directories(self.name)
        return f"{name}:{settings}" if settings else name


def apply_options(model: Model, options: dict[str, Any]) -> Model:
    """Return `model` with the ``prior`` and the ``initial`` weights in `options`, if any."""
    if "prior" in options:
        model = model.with_prior(options["prior"])
    if "initial" not in options:
        return model
    initial = options["initial"]
    if isinstance(initial, Mapping):
        initial = {name: _expand_weight(model, name, value) for name, value in initial.items()}
    return model.with_initial(initial)


def _expand_weight(model: Model, table_name: str, value: Any) -> Any:
    """Return the initial weights of a table. One number leaves the forbidden entries at 0."""
    if table_name not in model.weight_tables:
        raise InputError(
            f"the {model} has no weight table {table_name!r}, only {', '.join(model.weight_tables)}"
        )
    if not isinstance(value, Fraction):
        return value
    return model.weight_tables[table_name].initial.map(lambda w: w if w == 0 else value)


def check_distinct(models: list[Model], options: dict[str, Any], name: str) -> None:
    """Raise `InputError` if `options` erase a difference that the setting `name` makes."""
    # A model of another shape differs whatever the options, which may not even fit it.
    shape = [move.shape for move in models[0].moves]
    distinct = {model for model in models if [move.shape for move in model.moves] == shape}
    if len({apply_options(model, options) for model in distinct}) < len(distinct):
        given = " or ".join(_OPTION_NAMES[option] for option in options)
        raise InputError(f"{name} has no effect, because {given} overrides it: remove one of them")


def to_model_factory(
    source: Model | Callable[..., Any], replaced: Iterable[str] = ()
) -> ModelFactory:
    """Return the factory for a model, a function that builds one, or a `partial` of that.

    A model's label omits its settings in `replaced`, for which the caller has other values.
    """
    if isinstance(source, ModelFactory):
        return source
    if isinstance(source, Model):
        return ModelFactory(str(source.without_settings(*replaced)), lambda: source, {})
    if isinstance(source, partial):
        given = inspect.signature(source.func).bind_partial(*source.args).arguments
        return ModelFactory(
            to_model_factory(source.func).name, source.func, given | source.keywords
        )
    name = getattr(source, "__name__", "")
    return ModelFactory(name.replace("_", "-") if name.isidentifier() else "function", source, {})


def format_short_value(value: Any, is_from_cli: bool = False) -> str:
    """Return a setting's `value` as a short label."""
    if isinstance(value, list | tuple):
        value = f"[{', '.join(format_short_value(entry, is_from_cli) for entry in value)}]"
    elif is_from_cli and isinstance(value, float) and math.isfinite(value):
        value = to_fraction(value, "a setting")
    return truncate_middle(" ".join(omit_directories(str(value)).split()), 40)
