"""Text that pdflatex can set with no package."""

import re
import unicodedata

from cardsim_parallel.content import one_line

ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[]*"},  # which may follow a row's end
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}
# The commands of mathematics, by the names of their characters in Unicode.
SYMBOLS = {
    "ALMOST EQUAL TO": r"\approx",
    "DEGREE SIGN": r"{}^\circ",
    "DIVISION SIGN": r"\div",
    "ELEMENT OF": r"\in",
    "GREATER-THAN OR EQUAL TO": r"\geq",
    "INCREMENT": r"\Delta",
    "INFINITY": r"\infty",
    "LEFTWARDS ARROW": r"\leftarrow",
    "LESS-THAN OR EQUAL TO": r"\leq",
    "MICRO SIGN": r"\mu",
    "MIDDLE DOT": r"\cdot",
    "MINUS SIGN": "-",
    "MULTIPLICATION SIGN": r"\times",
    "N-ARY SUMMATION": r"\sum",
    "NOT EQUAL TO": r"\neq",
    "PARTIAL DIFFERENTIAL": r"\partial",
    "PLUS-MINUS SIGN": r"\pm",
    "RIGHTWARDS ARROW": r"\rightarrow",
    "SQUARE ROOT": r"\surd",
    "GREEK SMALL LETTER FINAL SIGMA": r"\varsigma",
    "GREEK SMALL LETTER LAMDA": r"\lambda",
    "GREEK CAPITAL LETTER LAMDA": r"\Lambda",
    "GREEK SMALL LETTER OMICRON": "o",
}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa mu nu xi pi rho sigma tau"
GREEK += " upsilon phi chi psi omega"
GREEK_CAPITALS = "Gamma Delta Theta Xi Pi Sigma Upsilon Phi Psi Omega"  # the others look Latin
SYMBOLS |= {f"GREEK SMALL LETTER {name.upper()}": f"\\{name}" for name in GREEK.split()}
SYMBOLS |= {f"GREEK CAPITAL LETTER {name.upper()}": f"\\{name}" for name in GREEK_CAPITALS.split()}
ACCENTS = {
    "COMBINING ACUTE ACCENT": "'",
    "COMBINING CARON": "v",
    "COMBINING CEDILLA": "c",
    "COMBINING CIRCUMFLEX ACCENT": "^",
    "COMBINING DIAERESIS": '"',
    "COMBINING DOT ABOVE": ".",
    "COMBINING GRAVE ACCENT": "`",
    "COMBINING MACRON": "=",
    "COMBINING RING ABOVE": "r",
    "COMBINING TILDE": "~",
}
KNOWN_TO_LATEX = "ßæÆœŒøØłŁ\N{EN DASH}\N{EM DASH}…£€§"
# One that stands by itself, and not within a name such as x-1.
_NUMBER = re.compile(r"(?<![\w.-])(-?)(\d[\d,]*\.?\d*|inf)(?:e([-+]?\d+))?(?![\w-])")


def latex_text(text: str) -> str:
    """Write text, whose numbers get true minus signs and powers of ten."""
    text = one_line(text)
    pieces = []
    end = 0
    for number in _NUMBER.finditer(text):
        pieces.append(_words(text[end : number.start()]))
        pieces.append(_number(*number.groups()))
        end = number.end()
    pieces.append(_words(text[end:]))
    return "".join(pieces)


def _number(sign: str, digits: str, exponent: str | None) -> str:
    text = digits.replace("inf", r"$\infty$")
    if sign:
        text = f"$-${text}"
    if exponent:
        text += rf"$\times 10^{{{int(exponent)}}}$"
    return text


def _words(text: str) -> str:
    pieces: list[str] = []
    for whole in text:
        characters = whole
        if unicodedata.name(whole, "") not in SYMBOLS:
            characters = unicodedata.normalize("NFD", whole)  # a letter, and then its accents
        for character in characters:
            accent = ACCENTS.get(unicodedata.name(character, ""))
            if accent and pieces:
                pieces[-1] = f"\\{accent}{{{pieces[-1]}}}"
            else:
                pieces.append(_character(character))
    return "".join(pieces)


def _character(character: str) -> str:
    name = unicodedata.name(character, "")
    plain = unicodedata.normalize("NFKC", character)
    if character.isascii() or character in KNOWN_TO_LATEX:
        return ESCAPES.get(character, character)
    if name in SYMBOLS:
        return f"${SYMBOLS[name]}$"
    if "SUPERSCRIPT" in name and plain.isalnum() and plain.isascii():
        return f"$^{{{plain}}}$"
    if "SUBSCRIPT" in name and plain.isalnum() and plain.isascii():
        return f"$_{{{plain}}}$"
    return f"(U+{ord(character):04X})"  # no font of pdflatex's own has it
