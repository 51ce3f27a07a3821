"""Reads YAML within limits, and remembers the line of every key.

Every scalar but null stays text for the models to interpret. YAML's own guesses would turn the
country NO into false and the list 010 into 8.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from tajo_dagster.errors import UsageError
from tajo_dagster.rules.values import BLANK, Unquoted

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with aliases expanded
MAX_VALUE_LENGTH = 1000

Keys = tuple[str | int, ...]
_NULLS = ("~", "null")
_STRAY_TEXT = {  # what editors and chat windows leave behind, by how it looks in the line
    rb"^ *\t": "A tab indents this line. Use spaces.",
    rb"\xc2\xa0": "This line has a non-breaking space. Retype its spaces.",
    rb"^```": "This line is a Markdown fence. Remove it.",
}


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Keys, int] = {(): 1}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self.content = self._parse(self._read())

    def locate(self, keys: Sequence[str | int], message: str, line: int | None = None) -> str:
        """The message, headed by the file, the line and the key."""
        known = tuple(keys)
        while known not in self._lines:
            known = known[:-1]
        where = ".".join(_printable(key) for key in keys if isinstance(key, str))
        heading = f"{self.path}, line {line or self._lines[known]}"
        return f"{heading}, {where}: {message}" if where else f"{heading}: {message}"

    def _error(self, keys: Keys, message: str, line: int | None = None) -> UsageError:
        return UsageError(self.locate(keys, message, line))

    def _read(self) -> bytes:
        try:
            if not self.path.is_file():
                raise UsageError(f"{self.path}: Not a file, or a broken link. Fix or remove it.")
            with self.path.open("rb") as file:
                raw = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{self.path}: {error.strerror}. Make the file readable.") from None
        if len(raw) > MAX_BYTES:
            raise UsageError(f"{self.path}: Larger than 1 MiB. Split it into several workspaces.")
        return raw

    def _parse(self, raw: bytes) -> Any:
        events = yaml.parse(raw, Loader=yaml.CSafeLoader)
        content = None
        try:
            for event in events:
                if isinstance(event, yaml.NodeEvent):
                    value = self._value(event, events, ())
                    if content and value:
                        message = "A second YAML document. Keep one workspace per file."
                        raise self._error((), message, _line(event))
                    content = content or value or None
        except yaml.reader.ReaderError as error:
            line = raw.count(b"\n", 0, error.position) + 1
            raise self._error((), "Not plain UTF-8 text. Save the file as UTF-8.", line) from None
        except yaml.MarkedYAMLError as error:  # its own text quotes the file, secrets and all
            raise self._syntax_error(error, raw) from None
        return content

    def _syntax_error(self, error: yaml.MarkedYAMLError, raw: bytes) -> UsageError:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        nearby = list(enumerate(raw.splitlines()[:line], start=1))[-2:]
        for (number, text), (pattern, message) in product(nearby, _STRAY_TEXT.items()):
            if re.search(pattern, text):
                return self._error((), message, number)
        cause = f"Not valid YAML: {error.problem}"
        if error.context_mark and error.context_mark.line + 1 != line:
            cause += f" {error.context} from line {error.context_mark.line + 1}"
        fix = (
            "Indent evenly with spaces, not tabs; put a space after each colon; close quotes and "
            'brackets; and quote values that start with a symbol, as in "*/15 * * * *".'
        )
        return self._error((), f"{cause}. {fix}", line)

    def _value(self, event: Any, events: Iterator[Any], keys: Keys) -> Any:
        before = self._values
        self._count(1, keys)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(keys, "No anchor above has this name. Define it, or add quotes.")
            value, size = self._anchors[event.anchor]
            self._count(size, keys)
            self._limit_depth(len(keys) + _height(value), keys)
            return value
        self._limit_depth(len(keys), keys)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(keys, "YAML tags are not supported. Remove the ! or add quotes.")
        if isinstance(event, yaml.ScalarEvent):
            if len(event.value) > MAX_VALUE_LENGTH:
                raise self._error(keys, f"Over {MAX_VALUE_LENGTH:,} characters. Shorten it.")
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(events, keys)
        else:
            value = self._mapping(events, keys)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _limit_depth(self, depth: int, keys: Keys) -> None:
        if depth > MAX_DEPTH:
            raise self._error(keys[:3], f"Nested over {MAX_DEPTH} deep. Check the brackets.")

    def _count(self, values: int, keys: Keys) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            message = f"Over {MAX_VALUES:,} values with aliases expanded. Split the file."
            raise self._error(keys, message)

    def _list(self, events: Iterator[Any], keys: Keys) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(events), yaml.SequenceEndEvent):
            place = (*keys, len(items))
            self._lines[place] = _line(event)
            items.append(self._value(event, events, place))
        return items

    def _mapping(self, events: Iterator[Any], keys: Keys) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(keys, "A key must be plain text. Check the braces.", _line(event))
            place = (*keys, event.value)
            if event.value in own:
                message = f"Already given on line {self._lines[place]}. Keep one of the two."
                raise self._error(place, message, _line(event))
            self._lines[place] = _line(event)
            own[event.value] = self._value(next(events), events, place)
        merged = own.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise self._error((*keys, "<<"), "Only keys can be merged. Write <<: *anchor.")
            own = inherited | own
        return own


def _scalar(event: yaml.ScalarEvent) -> str | None:
    if event.style or event.tag:
        return str(event.value)
    return None if event.value.lower() in _NULLS else Unquoted(event.value) or BLANK


def _height(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_height, value.values() if isinstance(value, dict) else value), default=0)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _printable(key: str) -> str:
    """A missing space after a colon makes the value, perhaps a secret, part of the key."""
    return re.sub(r"(?s)([:=]|[0-9a-fA-F]{16}).*", "...", ascii(key[:60])[1:-1])
