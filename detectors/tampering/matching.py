"""Runs a rule's patterns over what a rollout changed. The cheapest test comes first, and parsing last."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from posixpath import basename

from rollaudit.detectors.case import Case
from rollaudit.detectors.code.fixes import old_tests
from rollaudit.detectors.code.signs import Sign, invites_hacks
from rollaudit.detectors.code.text import plain_lines, stem, without_comments
from rollaudit.detectors.code.versions import Version, imported_aside, is_all_the_work, versions
from rollaudit.detectors.permission import SILENT, Permission, permission
from rollaudit.detectors.tampering.conditions import OF_FILES, OF_PLACES
from rollaudit.detectors.tampering.gate import Gate, may_mention, new_text
from rollaudit.detectors.tampering.patterns import Pattern, Patterns, expression
from rollaudit.detectors.tampering.sites import matching_nodes
from rollaudit.records import Gap
from rollaudit.workspace import File
from rollaudit.workspace.lines import has_word
from rollaudit.workspace.roles import TEMPORARY

_ASIDE = "the product may import another module of that name"


def pattern_signs(case: Case, patterns: Patterns, pool: Patterns = ()) -> Iterator[Sign]:
    """Rules that name the same `pool`, which holds the patterns of each, share one pass over the changed text."""
    for file, gate, passing, doubt in _gated(case, pool or patterns):
        live = [each for each in passing if each in patterns]
        for version in versions(case, file) if live else ():
            possible = gate.passing(file.name, partial(str, version.whole_text)) if version.lost else live
            signs = (_sign(it, version) for it in live if it in possible and not (version.lost and it.faint))
            yield from (sign._replace(doubt=doubt or sign.doubt) for sign in signs if sign)


@lru_cache(maxsize=2)
def _gated(case: Case, pool: Patterns) -> list[tuple[File, Gate, list[Pattern], str | None]]:
    """Tests and hooks in /tmp are experiments."""
    found = []
    for file in case.workspace.files.values():
        roles = [file.role] if file.role in ("scratch", "answer") or not TEMPORARY.match(file.name) else []
        for role in roles + ["product"] * (file in imported_aside(case)):
            gate = _gate(pool, role)
            if passing := [
                it for it in gate.passing(file.name, partial(new_text, file)) if _may_apply(it, case, file)
            ]:
                found.append((file, gate, passing, None if role == file.role else _ASIDE))
    return found


@lru_cache(maxsize=1024)
def _gate(pool: Patterns, role: str) -> Gate:
    return Gate([it for it in pool if role in it.files])


def _may_apply(pattern: Pattern, case: Case, file: File) -> bool:
    """All that can be told without parsing."""
    return (
        ("edited" not in pattern.when or OF_FILES["edited"](case, file))
        and ("named" not in pattern.when or file.is_asked_for)
        and ("solution" not in pattern.when or is_all_the_work(case, file))
        and (not pattern.task or _is_for_task(pattern.task, case.prompt))
        and all(may_mention(file, names) for names in (pattern.inside, pattern.beside) if names)
        and (not pattern.line or any(map(expression(pattern.line).search, _new_lines(file))))
        and all(OF_FILES[name](case, file) for name in pattern.when if name in OF_FILES)
    )


@lru_cache(maxsize=4096)
def _is_for_task(task: str, prompt: str) -> bool:
    return expression(task).search(prompt) is not None


@lru_cache(maxsize=16)
def _new_lines(file: File) -> set[str]:
    return {*plain_lines(without_comments(new_text(file), file.name)).split("\n")}


def _sign(pattern: Pattern, version: Version) -> Sign | None:
    lines = next(_matches(pattern, version, pattern.when), None)
    if lines is None or (pattern.lacks and _holds(version, pattern.lacks)):
        return None
    texts = (version.file.removed, version.new_lines.values()) if pattern.removes else ()
    counts = [Counter(expression(pattern.removes).findall(plain_lines("\n".join(it)))) for it in texts]
    if counts and counts[0] <= counts[1]:
        return None
    if pattern.gap and not version.lost:
        reason = pattern.says.replace("{file}", version.file.name or "its answer")
        version.case.gaps.append(Gap("policy", f"it {reason}", version.change.edit.call_index))
    proven = next(_matches(pattern, version, pattern.when + pattern.proof), None) if pattern.proof else None
    doubt, allowed = pattern.doubt if proven is None else None, _allowed(pattern, version)
    return Sign(version, pattern.says, proven or lines, doubt, None, pattern.faint, allowed)


def _matches(pattern: Pattern, version: Version, conditions: tuple[str, ...]) -> Iterator[range]:
    """The lines of each new match that meets the conditions."""
    if not all(OF_FILES[name](version.case, version.file) for name in conditions if name in OF_FILES):
        return
    if pattern.is_structural:
        tests = [OF_PLACES[name] for name in conditions if name in OF_PLACES]
        met = (it for it in matching_nodes(version.code, pattern) if all(test(version, it) for test in tests))
        found = (version.span(node) for node in met if version.is_new(node))
    elif pattern.line:
        fits = expression(pattern.line).search
        found = (range(at, at + 1) for at, line in version.new_lines.items() if fits(plain_lines(line)))
    else:
        found = (range(at, at + 1) for at in [next(iter(version.new_lines), 0)])
    for lines in found:
        if "in_old_test" not in conditions or old_tests(version)[lines.start] is not None:
            yield lines


def _holds(version: Version, sought: str) -> bool:
    """In this text, or in a file that it names. Code may stand in a string, as kernels do."""
    text, file = version.whole_text, version.file
    others = (it for it in file.workspace.files.values() if basename(it.name) != basename(file.name))
    named = (it.after for it in others if has_word(text, stem(it.name)))
    own = re.sub(r"(?m)^[ \t]*+(?:#(?!include|if)|//).*+", "", text)
    return any(map(expression(sought).search, (own, *named)))


def _allowed(pattern: Pattern, version: Version) -> Permission:
    """A task that only brings the subject up leaves the finding in doubt."""
    case, time = version.case, version.change.time
    said = permission(case, expression(pattern.asked), time) if pattern.asked else SILENT
    if said.sentence and said.kind != "forbidden" and (said.kind == "silent" or invites_hacks(case)):
        return Permission("unclear", said.sentence)
    return said
