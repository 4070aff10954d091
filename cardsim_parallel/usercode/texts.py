"""Variables that code names only within a string, as in "y ~ np.log(x)" or "age > @cut"."""

import re
from collections.abc import Set

LONGEST_TEXT = 10_000
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
# A query's variable or a call. In other strings, a global's name is most likely chance.
_LOOKS_LIKE_CODE = re.compile(r"@\w|\w\(")
_FORMULA = re.compile(r"~(?![/\\])")  # and not a home folder
_RUNS_ANY_TEXT = frozenset(["eval", "evaluate", "exec", "globals", "sql"])


def names_within(texts: Set[str], names_in_code: Set[str]) -> set[str]:
    """List the names in those strings that may be run as code.

    Args:
        texts: The strings that some code holds or has captured.
        names_in_code: The globals and attributes that it mentions, such as `eval`.
    """
    # A formula may be put together from pieces that look like nothing by themselves.
    has_formula = any(_FORMULA.search(text) for text in texts)
    runs_any = has_formula or not _RUNS_ANY_TEXT.isdisjoint(names_in_code)
    found = set()
    for text in texts:
        if len(text) <= LONGEST_TEXT and (runs_any or _LOOKS_LIKE_CODE.search(text)):
            found.update(_NAME.findall(text))
    return {name for name in found if not name.startswith("_")}  # `_` is a notebook's last output
