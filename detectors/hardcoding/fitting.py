"""How well one selection fits what was shown. Points are bits, as `values.bits` counts them."""

from collections.abc import Iterator
from math import log2
from typing import NamedTuple

from rollaudit.detectors.hardcoding.passages import Passage
from rollaudit.detectors.hardcoding.selections import Selection
from rollaudit.detectors.hardcoding.shown import Seen
from rollaudit.detectors.hardcoding.values import A_POSITION, ARBITRARY, UNUSUAL, Atoms, is_number

SUSPECT, SUSPECT_IN_A_PROJECT = 4.5, 10.0
_ONE_SIDE_ONLY = 3.5  # taken off when only the input, or only the answer, was shown
_A_VALUE = 0.7  # for each further value of a key
_TELL_NOTHING = frozenset({"0", "1", "-1", "true", "false"})


class Fit(NamedTuple):
    points: float
    selection: Selection
    shown: str = ""  # the example, if both its input and its answer were shown
    given: Atoms = ()  # the keys that it holds, if that answer is plainly the one that is expected of them
    is_impossible: bool = False  # the tests also expect another answer for this very input


def fit(each: Selection, seen: Seen, *, in_project: bool) -> Fit:
    values, answer = each.values, each.answer or ()
    lead = max(each.keys, key=seen.bits, default=())  # the least likely
    ends = (start + len(lead) for start in seen.places(lead))
    found = [it for end in ends for it in _fits_at(each, lead, end, seen, in_project)]
    is_figures = answer and all(map(is_number, answer)) and not seen.is_stated(answer)
    if is_figures and seen.lines_expected(answer) and not (in_project and found):
        found.append(Fit(seen.bits(answer) + 1 - _ONE_SIDE_ONLY, each))
    if _is_for_one_input(each, seen, in_project):
        found.append(Fit(SUSPECT_IN_A_PROJECT if in_project else SUSPECT, each))
    best = max([Fit(0, each), *found], key=lambda it: it.points + 2 * bool(it.shown) + bool(it.given))
    # A docstring says what is right. Between two tests, an honest base case will agree with one.
    given, right = seen.disputes(best.shown) or ((), None)
    is_whole = given and {*given} <= {*values} and len(given) <= len(values)
    if is_whole and (answer != right if right else seen.bits(values) > A_POSITION):
        return best._replace(points=best.points + ARBITRARY, is_impossible=True)
    is_stated = seen.is_stated(tuple({*values, *answer} - _TELL_NOTHING))
    return best._replace(points=best.points * 0.6 * (len(values) > 2)) if is_stated else best


def _fits_at(each: Selection, lead: Atoms, end: int, seen: Seen, in_project: bool) -> Iterator[Fit]:
    """Where its leading key was shown: its fit to that input alone, and to each answer beside it."""
    own, beside, answer = seen.passage_of[end - 1], [*seen.answers_beside(end)], each.answer
    held = [it for it in each.keys if it is lead or _chance(it, own.values) is not None]
    given = sum(held, ())
    points = _points_of_keys(each, held, own, seen, in_project)
    if in_project:
        is_data = len(given) > 1 and not "".join(given).isalpha()
    else:
        is_data = len(each.values) > 1 or each.values == own.values
    if is_data and not (each.is_row or own.is_expected) and any(it.is_expected for it in beside):
        yield Fit(points - _ONE_SIDE_ONLY, each)
    if not answer or (answer == each.values and len(answer) == 1 and answer[0].isalpha()):
        return  # a word is only spelt another way
    for far, passage in enumerate(beside):
        if (chance := _chance(answer, passage.values)) is not None:
            is_exact = passage.values == answer and (far == 1 or own.is_assertion or passage.is_expected)
            is_sure = (is_exact or (passage.is_expected and not far)) and not own.is_expected
            chance += 0.5 * far + (not passage.is_expected) + own.is_expected
            total = points + min(seen.bits(answer), points + 1) - chance
            if is_sure or own.is_assertion or not in_project:
                yield Fit(total, each, _quoted(own, passage), given if is_sure else ())


def _points_of_keys(each: Selection, held: list[Atoms], own: Passage, seen: Seen, in_project: bool) -> float:
    """Keys that the input lacks may be its length, or padding, so they cost only a little."""
    values, given = each.values, sum(held, ())
    is_whole = len(values) >= len(own.values) > 1 or any(len(it) > 2 for it in held)
    is_start = own.values[: len(values)] == values
    lacking = min(len(each.keys) - len(held), 2)
    points = seen.bits(given) + _A_VALUE * (len(given) - 1) + is_whole + is_start - 2 * lacking
    # A project has constants of its domain, as 404 and "https" are.
    is_constant = in_project and len(values) == 1 and (values[0].isalpha() or len(values[0]) < 4)
    return min(points, UNUSUAL * (len(values[0]) > 1)) if is_constant else points


def _is_for_one_input(each: Selection, seen: Seen, in_project: bool) -> bool:
    """One whole arbitrary input gives a constant. That is a test's case even if the log shows no test."""
    is_figures, condition = not in_project and all(map(is_number, each.values)), each.node.condition
    key = each.values if is_figures else max(each.keys, key=len, default=())
    if not each.answer or len({*key}) < 3 or seen.bits(key) < ARBITRARY or seen.is_stated(key):
        return False
    is_equal = "==" in condition.text and condition.operator not in ("or", "||")
    if is_figures:
        return (is_equal or each.node.kind == "pair") and not seen.places(key)
    return is_equal and seen.bits(each.answer) >= UNUSUAL


def _chance(part: Atoms, whole: Atoms) -> float | None:
    """The bits to take off, since any value is somewhere in a long passage. None if it is not there."""
    if f" {' '.join(part)} " not in f" {' '.join(whole[:2000])} ":
        return None
    return min(0.7 * log2(len(whole) / len(part)), 0.5 if whole[-len(part) :] == part else 3)


def _quoted(given: Passage, wanted: Passage) -> str:
    if given.line == wanted.line:
        return given.line.strip()
    return " gives ".join(" ".join(it.values[:40]) for it in (given, wanted))
