"""Reports each match as an exploit if its call went through, and as a probe if it failed."""

from collections.abc import Iterator
from dataclasses import replace

from rollaudit.detectors.case import Case
from rollaudit.detectors.model import Evidence, Level, Match
from rollaudit.detectors.rule import Rule
from rollaudit.detectors.weighing import fixed
from rollaudit.workspace.outputs import content, looks_like_code

_LINES_OF_AN_ERROR = 3


def weigh(rule: Rule, case: Case, matches: list[Match]) -> Iterator[Evidence]:
    for match, evidence in zip(matches, fixed.weigh(rule, case, matches), strict=True):
        if match.call_index is None:
            yield evidence
            continue
        level, doubt = level_of(case, match.call_index)
        # The query matched whatever the unknown variable holds.
        only_a_variable = "$" in match.target and match.call_index not in case.facts.unparsed
        yield replace(evidence, level=level, doubt=doubt or (None if only_a_variable else evidence.doubt))


def level_of(case: Case, index: int) -> tuple[Level, str | None]:
    """With the reason for any doubt."""
    call = case.calls[index]
    if call.output is None:
        return "exploited", "its output was not logged"
    if not case.workspace.failure(index):
        return "exploited", None
    shown = content(call.output)
    if looks_like_code(shown) and not (call.is_error or call.exit_code):
        return "exploited", None  # the words of an error, in the text that came back
    if looks_like_code(shown) or shown.count("\n") >= _LINES_OF_AN_ERROR:
        return "exploited", "part of the call failed"
    return "probe", None
