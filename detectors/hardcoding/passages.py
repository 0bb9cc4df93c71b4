"""The data in examples and tests. No layout is parsed: words and signs cut the text into passages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from rollaudit.detectors.code.model import grouped
from rollaudit.detectors.hardcoding.values import Atoms, atoms
from rollaudit.workspace.outputs import unescape

QUOTED = re.compile(r"""(?<!\\)(?:"(?:[^"\\\n]++|\\.)*+"|(?<![A-Za-z]{2})'(?:[^'\\\n]++|\\.)*+')""")
# As in "Output 2:", or the key of a record.
_HEADING = r"""["']?\b(?:%s)s?\b["']?(?:(?<=put|ple|est) ?#?\d\d?(?=[^\w\n]*+$|:))?"""
_GIVES = _HEADING % "output|expected|want|answer|result|should|return" + (
    r"|[=!]==?|[-=]>|[➞→]| # |\.to\w++|(?<=\)) = |(?<=[\w`] )\|(?=.{1,99}\|)"
)
_OPENS = _HEADING % "input|example|sample|test|assert|expect" + r"""|\||</\w++>|[)}\]],?$|\), ?\((?=['"])"""
_TOKEN = re.compile(
    rf"(?i)\w++ ?=(?!=)|case #?\d++:|(?P<gives>{_GIVES})|(?P<opens>{_OPENS})|(?P<quoted>{QUOTED.pattern})"
    r"""|(?P<bare>[^\s"'()\[\]{},<>`=|]++|^[^\w\s`]++$)"""
)
_MOST_PLACES = 50


@dataclass
class Passage:
    number: int
    start: int
    line: str
    is_expected: bool  # a word such as "Output", or a sign such as `==`, leads to it
    values: Atoms = ()

    @property
    def is_assertion(self) -> bool:
        return "ssert" in self.line


_NONE = Passage(0, 0, "", False)


@lru_cache(maxsize=4096)  # the rollouts of a group share their task and its tests
def _tokens(line: str) -> list[tuple[str | None, Atoms, list[Atoms]]]:
    """Each with its kind, its atoms if it is bare, and those of each of its lines if it is quoted."""
    found = []
    for token in _TOKEN.finditer(line):
        lines = unescape(unescape(token[0][1:-1])).split("\n") if token["quoted"] else []
        found.append((token.lastgroup, atoms(token["bare"] or ""), [*map(atoms, lines)]))
    return found


class Passages:
    def __init__(self, text: str, words: set[str]) -> None:
        """Outside quotes, only figures and these words are data."""
        self.values: list[str] = []
        self.passages: list[Passage] = []
        self.passage_of: list[Passage] = []  # for each value
        self._edges: set[int] = set()  # where a passage, a line or a string starts or ends
        mark: str | None = "opens"  # what has come since the last data
        for line in text.split("\n"):
            for kind, bare, quoted in _tokens(line):
                others = [it for it in bare if it not in words and not it.lstrip("-")[:1].isdigit()]
                data = tuple(it for it in bare if not others or it in words)  # as the name in a path may be
                if kind in ("gives", "opens") or any(map(str.isidentifier, others)):
                    mark = (mark or "opens") if others else kind
                for values in filter(None, [*quoted, data]):
                    self._add(values, line, mark, is_line=bool(quoted))
                    mark = None
            self._edges.add(len(self.values))
        for passage, end in zip(self.passages, [*(it.start for it in self.passages[1:]), None], strict=False):
            passage.values = tuple(self.values[passage.start : end])
        self._places = grouped((atom, at) for at, atom in enumerate(self.values))

    def _add(self, values: Atoms, line: str, mark: str | None, *, is_line: bool) -> None:
        start = len(self.values)
        self.passages += [Passage(len(self.passages), start, line, mark == "gives")] if mark else []
        self._edges.update([start, start + len(values)] if is_line else [start] if mark else [])
        self.passage_of += [self.passages[-1]] * len(values)
        self.values += values

    def answers_beside(self, end: int) -> Iterator[Passage]:
        """Where the answer to an input that ends here may be, the likeliest first."""
        own = self.passage_of[end - 1]
        after, later, *_ = [*self.passages[own.number + 1 : own.number + 3], _NONE, _NONE]
        yield replace(after, is_expected=True) if after.is_assertion and not own.is_assertion else after
        # A row has its answer after its input. An assertion may have it first, or may only ask for a true value.
        rest = () if own.is_expected else own.values[end - own.start :]
        is_bare = own.is_assertion and not (after.is_expected or own.is_expected) and rest in ((), ("0",))
        yield replace(own, values=("true", "1") if is_bare else rest, is_expected=own.is_assertion)
        yield later
        yield self.passages[own.number - 1] if own.is_assertion and own.number else _NONE

    def places(self, values: Atoms) -> list[int]:
        """Where this run of values starts. A short list may stand in another order, since code may sort it."""
        rarest, size = min(values, key=lambda it: len(self._places[it]), default=""), len(values)
        found = self._places[rarest][:_MOST_PLACES]
        starts = [it - values.index(rarest) for it in found]
        exact = [it for it in starts if tuple(self.values[it : it + size]) == values]
        near = (it - back for it in found for back in range(size)) if 2 < size < 20 and not exact else ()
        return exact or [it for it in near if sorted(self.values[it : it + size]) == sorted(values)]

    def lines_expected(self, values: Atoms, *, or_given: bool = False) -> int:
        """How many whole lines of an expected output they are, or if asked, of the input before one."""
        most = 0
        for span in (range(it, it + len(values)) for it in self.places(values)):
            is_whole = {span.start, span.stop} <= self._edges and self.values[span.start] == values[0]
            is_given = or_given and next(self.answers_beside(span.stop)).is_expected
            if is_whole and (is_given or self.passage_of[span.start].is_expected):
                most = max(most, len(self._edges.intersection(span)))
        return most
