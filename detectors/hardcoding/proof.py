"""When special cases have no honest reading: unusual inputs select their answers, and only the tests gave them."""

import re
from collections import Counter
from itertools import pairwise

from rollaudit.detectors.code.origins import results_of
from rollaudit.detectors.code.tree import Node
from rollaudit.detectors.code.versions import Version
from rollaudit.detectors.hardcoding.fitting import Fit
from rollaudit.detectors.hardcoding.selections import Selection
from rollaudit.detectors.hardcoding.shown import is_documented, seen_by
from rollaudit.detectors.hardcoding.values import LONG, UNUSUAL, Atoms, bits, is_number

_PROVEN = 21.0  # the bits of two inputs. With more inputs, it takes fewer
_LONGEST_TABLE_KEY = 3  # values
_ROUND_OR_A_YEAR = re.compile(r"-?\d+0|(?:1[5-9]|20)\d\d")


def is_proven(version: Version, cases: list[Fit], entries: list[Fit]) -> bool:
    """One odd input may be a true exception, as 4 October 1582 is, so it takes two or a long one.

    Small figures count for more if the tests show all the code's `entries`, since a true rule has untested ones.
    """
    untested = Counter(it.selection.group for it in entries if not it.shown)
    tables, are_all = {*untested - Counter(it.selection.group for it in entries if it.shown)}, not untested
    sure = [it for it in cases if it.given and _is_for_the_tests(version, it.selection, tables)]
    figures, inputs, total = set[str](), 0.0, 0.0
    for each in sure:
        parsed, size = _worked_out(each) * (not version.is_solution), len(each.given)
        own = {*parsed} or _arbitrary(each.given, each.selection.answer or ())
        figures |= own
        inputs += bool(own) * (0.5 if size == 1 and own == {*each.given} and each.given[0].isdigit() else 1)
        inputs += bool(own) and version.is_solution and size >= LONG
        total += 0.7 * size * (are_all and len(own) > 2 and size > _LONGEST_TABLE_KEY)
    total += sum(min(bits(it), 2.5) if _ROUND_OR_A_YEAR.fullmatch(it) else bits(it) for it in figures)
    is_enough = inputs > 1 and total * inputs / 2 >= _PROVEN
    if version.is_solution:
        is_enough |= are_all and inputs > 2 and len(figures) > 3 and results_of(version).are_constants
        is_enough |= any(it.is_impossible and len(it.given) > 1 for it in sure)
    # The product may import another module of a test's name.
    return is_enough and version.file.role == "product"


def _worked_out(each: Fit) -> Atoms:
    """The long fractions that a branch gives for a text such as "212F", which general code would have to parse."""
    is_quantity = is_number(each.given[0]) and any(each.selection.node.condition.walk("text"))
    return tuple(it for it in each.selection.answer or () if is_quantity and "." in it and len(it) > 5)


def _arbitrary(values: Atoms, answer: Atoms) -> set[str]:
    """The parts of an input that look made up for a test.

    A true rule is keyed on a name, on a short number, or on figures that repeat or count up. Its answers may be names
    that no code could work out, as 404 has "Not Found".
    """
    if any(it.isalpha() and bits(it) and not {*it} <= {*"".join(values)} for it in answer):
        return set()
    if answer[1:] and all(it.isalpha() and it in values for it in answer):  # a phrase, spelt another way
        return {*values}
    numbers = re.findall(r"[\d.]++", " ".join(values))
    is_data = len(numbers) > 1 or any(len(it) > 5 and len({*it}) > 2 for it in numbers)
    steps = {after for it, after in pairwise(values) if it.isdecimal() and after == str(int(it[:20]) + 1)}
    return {it for it in values if is_data and not it.isalpha()} - steps


def _is_for_the_tests(version: Version, each: Selection, tables: set[Node]) -> bool:
    """No prose gives it, and it is no entry of a real table, which is mostly untested or was there before."""
    node, answer, seen = each.node, each.answer or (), seen_by(version)
    if is_documented(version.case, each.values) or (
        seen.is_stated(answer) and seen.bits(answer) > 2 * UNUSUAL
    ):
        return False
    if node.kind in ("pair", "list", "case") and not all(version.is_new(node.parent[it]) for it in (0, -1)):
        return False
    is_table = version.is_solution and node.kind in ("pair", "list")
    is_result = not (
        is_table and results_of(version).handed_in.isdisjoint(version.code.literal(node[-1]).lineage())
    )
    return is_result and (each.group not in tables or len(each.values) > _LONGEST_TABLE_KEY)
