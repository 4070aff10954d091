"""JSON that has the very bytes of `json.dumps`, though its largest values were written elsewhere.

Python writes JSON value by value. Many numbers of one kind can be written several times as fast by
columns, and what has not changed since the last checkpoint need not be written again at all.
"""

import hashlib
import json
import uuid

import msgspec

_TOKEN = uuid.uuid4().hex  # which no user's text will hold


class Prewritten:
    """Stands for a value within plain data, and holds that value's JSON."""

    def __init__(self, text: bytes, with_sorted_keys: bytes | None = None) -> None:
        """`with_sorted_keys` is needed only if it differs from `text`."""
        self.text = text
        self.with_sorted_keys = with_sorted_keys or text


class JsonWriter:
    """Writes plain data or a Struct, any of whose values may be `Prewritten`."""

    def __init__(self, value: object) -> None:
        self._prewritten: list[Prewritten] = []
        self._data = value
        if isinstance(value, msgspec.Struct):
            self._data = msgspec.to_builtins(value, str_keys=True, enc_hook=self._mark)

    def pieces(self, sort_keys: bool = False, allow_nan: bool = True) -> list[bytes]:
        """Give the JSON in pieces, since joining long ones takes time and memory.

        The arguments are those of `json.dumps`.
        """
        text = json.dumps(
            self._data,
            sort_keys=sort_keys,
            allow_nan=allow_nan,
            check_circular=False,
            default=self._mark,
        )
        first, *after_marks = text.encode().split(f'"{_TOKEN}'.encode())
        pieces = [first]
        for piece in after_marks:
            number, _, rest = piece.partition(b'"')
            prewritten = self._prewritten[int(number)]
            if sort_keys:
                pieces.append(prewritten.with_sorted_keys)
            else:
                pieces.append(prewritten.text)
            pieces.append(rest)
        return pieces

    def _mark(self, value: object) -> str:
        """Give the text that keeps a prewritten value's place: the token, and then its number."""
        if not isinstance(value, Prewritten):
            raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
        self._prewritten.append(value)
        return f"{_TOKEN}{len(self._prewritten) - 1}"


def sha256_of(pieces: list[bytes]) -> str:
    sha256 = hashlib.sha256()
    for piece in pieces:
        sha256.update(piece)
    return sha256.hexdigest()
