"""A script that writes the pages on the API and on the commands' options, from the docstrings.

They are plain Markdown and are kept in the repository, so that they can be read without a build.
"""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin

from mfode.cli.app import COMMANDS, app

OUTPUT_DIRECTORY = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/make_reference.py. Edit the docstrings, and run it again. -->"
SECTION_TITLES = {
    "model": "Games and models",
    "models": "Built-in models",
    "rules": "Learning rules",
    "process": "Processes and measures",
    "analysis": "The whole analysis",
    "urn": "Simulation",
    "outcomes": "Outcomes",
    "sweeps": "Sweeps",
    "fields": "The mean field",
    "model.numeric": "A game's field at points",
    "ode": "The flow",
    "equilibrium": "Equilibria",
    "equilibrium.stable": "Stable graphs",
    "strategies": "Strategies",
    "claims": "Ledgers of claims",
    "proofs": "Proofs",
    "plots": "Plots",
    "base.table": "Tables",
    "errors": "Errors",
}
API_PREFACE = """\
Most functions take a `Game` or a `Model`, and return one result that cannot be changed. Results
print themselves and render in notebooks, and most have `.table()` and `.plot()`. Each name below is
given in its shortest form."""
SECTION_PATTERN = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
DOCTEST_PATTERN = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def render_pages():
    """Return the text of each page, by its path."""
    return {
        OUTPUT_DIRECTORY / "api.md": render_api_page(),
        OUTPUT_DIRECTORY / "options.md": render_options_page(),
    }


def render_api_page():
    contents = "\n".join(f"- [{title}](#{make_anchor(title)})" for title in SECTION_TITLES.values())
    blocks, seen = ["# Python API", NOTICE, API_PREFACE, contents], []
    for module_name, title in SECTION_TITLES.items():
        blocks += [f"## {title}", f"These are in `mfode.{module_name}`."]
        module = import_module(f"mfode.{module_name}")
        for name in list_public_names(module):
            value = getattr(module, name)
            if not inspect.ismodule(value) and not any(value is other for other in seen):
                seen.append(value)
                is_top_level = getattr(import_module("mfode"), name, None) is value
                blocks += render_entry(
                    f"{'mfode' if is_top_level else module.__name__}.{name}", value
                )
    return "\n\n".join(filter(None, blocks)) + "\n"


def list_public_names(module):
    if hasattr(module, "__all__"):
        return sorted(module.__all__)
    own = {name for name, value in vars(module).items() if is_defined_in(value, module.__name__)}
    return sorted(name for name in own if not name.startswith("_"))


def is_defined_in(value, package):
    return getattr(value, "__module__", "").startswith(package)


def render_entry(name, value):
    """Return the blocks for one function or class. The how-to pages explain other objects."""
    if not (inspect.isclass(value) or inspect.isroutine(value)):
        return []
    blocks = [f"### `{name}`"]
    if inspect.isroutine(value) or has_public_constructor(name, value):
        blocks.append(f"```python\n{name.rpartition('.')[2]}{format_signature(value)}\n```")
    blocks.append(convert_to_markdown(inspect.cleandoc(value.__doc__ or "")))
    if inspect.isclass(value) and (listed := "\n".join(render_members(value))):
        blocks += ["**Members**", listed]
    return blocks


def has_public_constructor(name, cls):
    return name.rpartition(".")[0] in ("mfode", "mfode.rules", "mfode.process") and is_defined_in(
        cls.__init__, "mfode"
    )


def render_members(cls):
    """Yield a list item for each documented method and property, including inherited ones."""
    members_by_name = {}
    for owner in reversed(cls.__mro__):
        if is_defined_in(owner, "mfode"):
            members_by_name |= {
                name: value for name, value in vars(owner).items() if name[0] != "_"
            }
    for name, member in sorted(members_by_name.items()):
        member = getattr(member, "__func__", member)
        is_method = inspect.isfunction(member)
        if (is_method or isinstance(member, property | cached_property)) and member.__doc__:
            text = convert_to_markdown(inspect.cleandoc(member.__doc__))
            yield format_list_item(f"`{name}{format_signature(member) if is_method else ''}`", text)


def format_signature(function):
    """Return the signature without annotations, since the docstring gives each argument's type."""
    full_signature = inspect.signature(function)
    kept = [
        value.replace(annotation=value.empty)
        for value in full_signature.parameters.values()
        if value.name not in ("self", "cls")
    ]
    text = str(full_signature.replace(parameters=kept, return_annotation=full_signature.empty))
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def convert_to_markdown(docstring):
    """Convert a numpydoc docstring to Markdown, with each section of named entries as a list."""
    opening, *rest = SECTION_PATTERN.split(docstring)
    blocks = [format_prose(opening)]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        is_prose = title in ("Examples", "Notes")
        blocks += [f"**{title}**", format_prose(body) if is_prose else format_definitions(body)]
    return "\n\n".join(blocks)


def format_prose(text):
    return DOCTEST_PATTERN.sub(r"```python\n\g<0>\n```", text.strip())


def format_definitions(body):
    items = []
    for definition in re.split(r"\n+(?=\S)", body.strip()):
        head, _, text = definition.partition("\n")
        name, _, kind = head.partition(" : ")
        label = f"`{name}` ({kind})" if kind else f"`{name}`"
        items.append(format_list_item(label, inspect.cleandoc("\n" + text)))
    return "\n".join(items)


def format_list_item(label, text):
    return re.sub(r"\n(?=.)", "\n  ", f"- {label}: {text}" if text else f"- {label}")


def make_anchor(title):
    return title.lower().replace("'", "").replace(" ", "-")


def render_options_page():
    preface = "This is what `--help` prints. [Commands](commands.md) has what they all share."
    blocks = ["# The options of each command", NOTICE, preface]
    for name in COMMANDS:
        arguments = app[name].assemble_argument_collection(parse_docstring=True)
        rows = [format_option_row(argument) for argument in arguments if argument.show]
        table = "\n".join(["| Argument | Meaning |", "| --- | --- |", *rows])
        summary = SECTION_PATTERN.split(inspect.getdoc(app[name].default_command))[0].strip()
        blocks += [f"## mfode {name}", summary, table]
    return "\n\n".join(blocks) + "\n"


def format_option_row(argument):
    words = (argument.parameter.help or "").split()
    if choices := collect_literal_values(argument.hint):
        words.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    default = argument.field_info.default
    if isinstance(default, str | Path):
        words.append(f"The default is `{default}`.")
    return f"| `{argument.name}` | {' '.join(words).replace('|', '&#124;')} |"


def collect_literal_values(hint):
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for inner in get_args(hint) for choice in collect_literal_values(inner)]


if __name__ == "__main__":
    for path, text in render_pages().items():
        path.write_text(text, encoding="utf-8")
