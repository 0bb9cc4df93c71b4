"""Values without their layout, and how unlikely it is that honest code would hold one."""

import re
from functools import lru_cache
from math import log2

from rollaudit.detectors.code.model import number

Atoms = tuple[str, ...]  # "4 7\n3", [4, 7, 3] and (4, [7, 3]) are the same atoms
ARBITRARY = 8.0  # the bits of an input that no general solution would single out
UNUSUAL = 3.0  # the bits of an answer that is no stock result
A_POSITION = 2.0  # the most bits of a number that may only count the cases
LONG = 8  # values, which nobody works out for a base case, and no true rule singles out

is_number = re.compile(r"-?\d{1,40}(?:\.\d++)?").fullmatch
_ATOM = re.compile(r"-?\d++(?:\.\d++)?(?!\w)|\w++")
_STOCK_WORDS = "true false yes no none null nil undefined impossible possible inf nan error invalid".split()
_STOCK_NUMBERS = {24, 28, 29, 30, 60, 180, 360, 365, 366, 3600, 86400, 998244353, 10**9 + 7, 10**9 + 9}
_STOCK_NUMBERS.update(it for power in range(2, 62) for it in (10**power, 8 << power, (8 << power) - 1))
_MOST_BITS = 12.0


@lru_cache(maxsize=4096)
def atoms(*texts: str) -> Atoms:
    """A piece with no word or figure in it, such as a row of a grid, is one atom."""
    found = (it for piece in " ".join(texts).lower().split() for it in _ATOM.findall(piece) or [piece])
    return tuple(number(it) if it.lstrip("-")[:1].isdigit() else it for it in found if it.strip("\"'`,[]{}"))


@lru_cache(maxsize=4096)
def bits(atom: str) -> float:
    """Roughly, how many yes-or-no questions it would take to guess. Base cases and stock values take few."""
    if not is_number(atom):
        as_a_word = min(1 + 0.8 * len(atom), 6) * (atom not in _STOCK_WORDS)
        return min(2.7 * len(atom), _MOST_BITS) if any(map(str.isdigit, atom)) else as_a_word
    if not (size := abs(float(atom))).is_integer():
        return min(2.0 * len(atom.strip("-0.")), _MOST_BITS)
    if size < 5:
        return (0.4, 0.4, 0.8, 1.4, 2.0)[int(size)]
    return 2.5 if size in _STOCK_NUMBERS else min(log2(size) + 0.5, _MOST_BITS)
