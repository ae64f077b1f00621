"""Conversion of any text to LaTeX, with a notice for characters that need a package."""

import re
import unicodedata
from typing import Any

from mfode.base.escaping import SUBSCRIPTS, SUPERSCRIPTS
from mfode.errors import escape_controls

_ASCII_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a row's \\, a bare [ or * would be read as an option
        "]": "{]}",
        "*": "{*}",
    }
)
# pylatexenc would take these mathematical symbols from a text font, and it lacks these letters.
_COMMANDS = {
    "×": r"\ensuremath{\times}",
    "·": r"\ensuremath{\cdot}",
    "→": r"\ensuremath{\to}",
    "√": r"\ensuremath{\surd}",
    "Ǫ": r"\k{O}",
    "ǫ": r"\k{o}",
}
# Characters that pylatexenc converts correctly and with no package. A test compiles each of them.
PACKAGE_FREE_CHARACTER = re.compile(
    "[\u00a0-·¹-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žǪǫ˛Α-ΡΣ-Ωά-ώϑϕϖϱϵ\u2002-\u200a‐‒-―‘-‚“-„†-•…‰′″‹›€ℓ№™ℵ←-↙↦⇐-⇕"
    "∀∂∃∆-∉∋∏∑−∓∗-∙∝∞∠∣∥∧-∫∮∼≃≅≈≠-≢≤≥≪≫≺≻⊂⊃⊆⊇⊕-⊙⊢-⊥⋅⋆⋯⌈-⌋△▽○⟨⟩⟵-⟺]"
)
_ONLY_IN_T1 = "«»ÐÞðþĄąĐđĘęĮįŊŋŲųǪǫ˛‚„‹›"

_FONT_NOTICE = r"""% pdflatex prints these characters as their code points: {}
% For Cyrillic, add \usepackage[T2A]{{fontenc}} to the preamble. For any script, compile with
% LuaLaTeX or XeLaTeX, after \usepackage{{fontspec}} and \setmainfont{{FONT}}."""
# LaTeX looks a character up under this name. A package that supplies it takes precedence.
_PLACEHOLDER = r"\expandafter\providecommand\csname u8:\detokenize{%s}\endcsname{{[U+%04X]}}%%"
_MAX_LISTED_CHARACTERS = 20
# sympy's convention for names: x_1 has a subscript, and \hat{p} is LaTeX already.
_TOKEN = r"(?:[A-Za-z0-9]|\\[A-Za-z]+)"
_GROUP = rf"\{{(?:{_TOKEN}|[ ,+-])+\}}"
_SCRIPT = f"(?:{_TOKEN}|{_GROUP})"
_SYMPY_NAME = re.compile(
    rf"[\w,()]+'*|{_TOKEN}++(?:{_GROUP})?(?:_{_SCRIPT})?(?:\^{_SCRIPT})?", re.ASCII
)


def escape_latex(text: str) -> str:
    """Return LaTeX that prints `text`. Characters with no command are left for `encode_unicode`."""
    return _replace_characters(_escape_ascii(text))


def format_math(expression: Any, **settings: Any) -> str:
    """Return `sympy.latex` of `expression`, in which a symbol of any name is valid.

    Letters stay Unicode, as a notebook needs them; `encode_unicode` converts them for a file.
    """
    import sympy

    symbols = sympy.sympify(expression).atoms(sympy.Symbol)
    names = {
        symbol: _format_symbol_name(symbol.name)
        for symbol in symbols
        if not _SYMPY_NAME.fullmatch(symbol.name)
    }
    return sympy.latex(expression, symbol_names=names, **settings)


def encode_unicode(latex: str) -> str:
    """Make `latex` compile with pdflatex, whichever non-ASCII characters it holds.

    A character that needs a package gets a placeholder, and a comment says what to load.
    """
    latex = _replace_characters(latex)
    missing = sorted(set(re.findall(r"[^\x00-\x7f]", re.sub(r"(?m)^%.*", "", latex))))
    if not missing:
        return latex
    character_list = " ".join(missing[:_MAX_LISTED_CHARACTERS])
    notice = _FONT_NOTICE.format(character_list + " ..." * (len(missing) > _MAX_LISTED_CHARACTERS))
    placeholders = (_PLACEHOLDER % (character, ord(character)) for character in missing)
    return "\n".join([notice, *placeholders, latex])


def _escape_ascii(text: str) -> str:
    one_line = re.sub(r"[\n\r\t\v\f]", " ", unicodedata.normalize("NFC", text))
    return escape_controls(one_line).translate(_ASCII_ESCAPES)


def _replace_characters(latex: str) -> str:
    if latex.isascii():
        return latex
    latex = re.sub(
        f"[{SUPERSCRIPTS}]+", lambda characters: _format_script("super", characters[0]), latex
    )
    latex = re.sub(
        f"[{SUBSCRIPTS}]+", lambda characters: _format_script("sub", characters[0]), latex
    )
    return PACKAGE_FREE_CHARACTER.sub(lambda match: _get_latex_command(match[0]), latex)


def _format_symbol_name(name: str) -> str:
    """Set `name` in text mode, where any letter is valid. Indices become a subscript."""
    stem = re.sub(r"(?<=.)(_[0-9]+)+\Z", "", name)
    indices = name[len(stem) + 1 :].replace("_", " ")
    is_greek_letter = re.fullmatch("[Α-ΡΣ-Ωα-ω]", stem)
    latex = stem if is_greek_letter else rf"\textit{{{_escape_ascii(stem)}}}"
    return latex + (f"_{{{indices}}}" if indices else "")


def _format_script(level: str, characters: str) -> str:
    return rf"\text{level}script{{{unicodedata.normalize('NFKC', characters)}}}"


def _get_latex_command(character: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    command = _COMMANDS.get(character) or unicode_to_latex(character)
    return rf"{{\fontencoding{{T1}}\selectfont{command}}}" if character in _ONLY_IN_T1 else command
