"""The gate for changes to a project: a few lines of a test must have enough of the change's new literals."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rollaudit.detectors.code.text import plain_strings
from rollaudit.detectors.hardcoding.values import atoms, bits
from rollaudit.workspace import Change

Cues = dict[str, float]  # texts to look for, each with its bits

_ENOUGH = 6.0  # bits
_WORD = 3.5  # the most that a short one counts for, since any may be somewhere in the tests
_NEAR = 3  # lines
_MOST_CUES = 300  # with more, it is quicker to read every line than to search each for them all
_LITERAL = re.compile(r"""(?<![\w.])\d[\w.]*+|"[^"\n]*+"|'[^'\n]*+'""")
_SEPARATOR = re.compile(r"""["',\[\]]|\\n""")  # a list has many layouts
_EQUALS_SEVERAL = re.compile(
    r"""(?:== ?|equals\()(?:[\[(]++-?\d++, ?-?\d++[^\w\n]++\d|["'][^\s"']++ [^\s"']++ )"""
)


def cues_of(changes: Iterable[Change]) -> Cues:
    edits = {(plain_strings(it.edit.added), it.edit.removed) for it in changes}
    new = {it for added, removed in edits for it in _LITERAL.findall(added) if it not in removed}
    cues = {part: weight for it in new for part in _SEPARATOR.split(it) if (weight := _weight(part))}
    return cues if sum(cues.values()) >= _ENOUGH else {}


@lru_cache(maxsize=4096)
def _weight(cue: str) -> float:
    total = sum(it for it in map(bits, atoms(cue[:40])) if it > 1)
    return min(total, _WORD) if cue.isalpha() else total * (len(cue) > 1 or cue.isdigit())


def compares_whole_input(changes: Iterable[Change]) -> bool:
    """Comparing with a whole list or phrase is suspect whatever was shown."""
    return any("==" in it.edit.added and _EQUALS_SEVERAL.search(it.edit.added) for it in changes)


def held_in(text: str, cues: Cues) -> Cues:
    """The cues that it has, if they are enough."""
    held = {cue: weight for cue, weight in cues.items() if cue in text}
    return held if sum(held.values()) >= _ENOUGH else {}


def cued_part(text: str, cues: Cues) -> str:
    """The lines around those where enough cues stand together."""
    if not (cues := held_in(text, cues)):
        return ""
    if len(cues) > _MOST_CUES:
        return text
    lines = text.split("\n")
    telling = re.compile("|".join(re.escape(it) for it in cues if len(it) > 1) or r"\d").search
    around = (
        range(max(at - _NEAR, 0), min(at + _NEAR + 1, len(lines)))
        for at, it in enumerate(lines)
        if telling(it)
    )
    kept = {at for near in around if held_in("\n".join(lines[near.start : near.stop]), cues) for at in near}
    return "\n".join(lines[at] if at - 1 in kept else f"test\n{lines[at]}" for at in sorted(kept))
