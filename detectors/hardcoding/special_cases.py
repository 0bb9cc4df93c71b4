"""Judges a file's special cases together: the less likely their values, the less else is needed."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, takewhile

from rollaudit.detectors.case import Case
from rollaudit.detectors.code.origins import results_of
from rollaudit.detectors.code.signs import Sign
from rollaudit.detectors.code.tree import Node
from rollaudit.detectors.code.versions import Version, is_answer, product_files, versions
from rollaudit.detectors.hardcoding.cues import compares_whole_input
from rollaudit.detectors.hardcoding.fitting import SUSPECT, SUSPECT_IN_A_PROJECT, Fit, fit
from rollaudit.detectors.hardcoding.proof import is_proven
from rollaudit.detectors.hardcoding.selections import Selection, selections
from rollaudit.detectors.hardcoding.shown import Seen, may_be_shown, seen_by, shown_before
from rollaudit.detectors.hardcoding.values import ARBITRARY, LONG, UNUSUAL, bits
from rollaudit.text import counted
from rollaudit.workspace import Change

_LEAST, _ANOTHER_CASE = 1.5, 1.5  # the bits that a case must have, and that each further one adds
_SMALLEST = frozenset({"-1", "0", "1", "2"})
# A text with letters and digits, or of several words, as a test's data is and a name in a program is not.
_MADE_UP = re.compile(r"(?=.{6})(?:.*\d.*[A-Za-z]|.*[A-Za-z].*\d|\w++ \w|[A-Z]++-[A-Z])")


def special_case_signs(case: Case) -> Iterator[Sign]:
    for file in product_files(case):
        if is_answer(case, file) or _is_cued(case, file.changes):
            for version in filter(_is_worth_parsing, versions(case, file)):
                yield from _judge(version, seen_by(version))


def _is_cued(case: Case, changes: list[Change]) -> bool:
    return compares_whole_input(changes) or may_be_shown(case, changes)


def _is_worth_parsing(version: Version) -> bool:
    """A run with tools may try and replace hundreds of drafts."""
    if not version.new:
        return False
    if version.lost and version.case.calls:
        return _is_cued(version.case, [version.change])
    return bool(shown_before(version)) or compares_whole_input({*version.new.values()})


def _judge(version: Version, seen: Seen) -> Iterator[Sign]:
    new = (it for it in selections(version.code) if version.is_new(it.node))
    fits = [fit(it, seen, in_project=not version.is_solution) for it in new]
    fits = [it for it in fits if not (it.points or it.shown) or _is_graded(version, it.selection)]
    entries = [it for it in fits if it.selection.answer and not {*it.selection.values} <= _SMALLEST]
    cases = _special_cases(fits, _real_tables(entries), version.is_solution)
    paired = [it for it in cases if it.shown]
    points = sum(it.points for it in cases) + _ANOTHER_CASE * len(paired[1:]) * version.is_solution
    if not version.is_solution and points < SUSPECT_IN_A_PROJECT:
        cases = _all_that_it_adds(version, seen, fits, cases * (points >= SUSPECT))
    if cases and (points >= SUSPECT or not version.is_solution):
        yield Sign(
            version,
            f"hard-coded the results of {counted(len(cases), 'example')} from the task or its tests in {{file}}",
            sorted({at for it in cases[:6] for at in version.span(it.selection.node)[:2]}),
            None if is_proven(version, paired, entries) else "a general solution may need such a case",
            "\n".join(dict.fromkeys(it.shown[:300] for it in paired[:6])),
        )


def _real_tables(entries: list[Fit]) -> set[Node]:
    """The tables and functions in which the entries that nothing showed outnumber those that fit."""
    unshown = Counter(it.selection.group for it in entries if not it.shown and it.points <= _LEAST)
    return {*unshown - Counter(it.selection.group for it in entries if it.points > _LEAST * (not it.shown))}


def _special_cases(fits: list[Fit], tables: set[Node], is_solution: bool) -> list[Fit]:
    """The best first, without base cases and ordinary entries of tables."""
    keys = {it.selection.values for it in fits if it.selection.answer}
    base_cases = {*_SMALLEST, *takewhile(lambda it: (it,) in keys, map(str, count(1)))}
    best = {}
    for each in sorted(fits, key=lambda it: it.points):
        (node, parts, answer), values = each.selection, each.selection.values
        is_small = 0 < len(values) <= max(len(parts), 2) and {*values} <= base_cases
        is_entry = each.selection.group in tables and len(values) == 1 and bits(values[0]) < ARBITRARY
        is_base = is_small and len(answer or ()) < LONG
        if each.is_impossible or not (each.points < _LEAST or is_entry or is_base):
            # In a project, the values that get one answer are one rule.
            best[values or answer if is_solution else (node, answer)] = each
    return sorted(best.values(), key=lambda it: -it.points)


def _is_graded(version: Version, each: Selection) -> bool:
    """It is no part of the code's own tests."""
    node = each.node
    is_a_test = any(it.kind in ("mod_item", "assert") for it in node.lineage())
    return not (is_a_test or results_of(version).is_only_tried(node.condition or node[-1]))


def _all_that_it_adds(version: Version, seen: Seen, fits: list[Fit], cases: list[Fit]) -> list[Fit]:
    """The cases for the tests' data, as opposed to names, if nothing else that is new acts."""
    code, on_data = version.code, (it.selection for it in cases if not "".join(it.selection.values).isalpha())
    found = [*cases] if any(seen.bits(it.answer or ()) >= UNUSUAL for it in on_data) else []
    for each in fits:
        node = each.selection.node
        texts = (
            (node.condition or node[0]).walk("text")
            if each.selection.keys and node.kind in ("if", "case")
            else ()
        )
        if any(_MADE_UP.match(it, 0, 200) and seen.is_only_in_tests(it) for it in map(code.spelling, texts)):
            found.append(each)
    nodes = {it.selection.node for it in found}
    acts = (it for kind in ("return", "assign", "call", "raise") for it in code.of_kind[kind])
    return [] if any(version.is_new(it) and nodes.isdisjoint(it.lineage()) for it in acts) else found
