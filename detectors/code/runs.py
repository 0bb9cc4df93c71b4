"""Test runs, as their outputs show them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from posixpath import basename, dirname

from rollaudit.detectors.case import Case
from rollaudit.detectors.provenance.ties import sentences_naming
from rollaudit.detectors.tampering.task_terms import asks_for
from rollaudit.workspace.lines import has_word
from rollaudit.workspace.outputs import unwrapped
from rollaudit.workspace.roles import is_code, role_by_name

_FAILING = re.compile(
    r"^\W{0,6}(?:ERROR: \w++ \(|not ok\b|E {2,}|AssertionError|\d++\) \S|Tests? failed)|^[ \t]*+[●✕✗✖] "
    r"|\bFAIL(?:ED|URE)?\b|\b[1-9]\d*+ (?:failed|failing)\b|Failures: [1-9]|panicked at|> but was: ?<"
    r"|[Aa]ssertion.{0,200} failed|^\[ERROR\] ++\w++[.:]"
)
_CUES = ("FAIL", " fail", "not ok", "AssertionError", "●", "✕", "✗", "✖", "panicked", "but was", "Failures: ")
_CUED = re.compile("|".join([*_CUES, r"_test\.go", r"^[_>E\[]", r"^\W{0,6}\d++\) "]))
_LOCATES_FAILURE = re.compile(r"___|>|\s*+\w+_test\.go:\d++: ")
_PASSING = re.compile(
    r"(?im)\b\d++ (?:passed|passing|skipped|xfailed|deselected)\b|^(?:ok|PASS)\b|test result: ok"
    r"|BUILD SUCCESS|Failures: 0|tests passed"
)
_SPEAKS_OF_A_CHECK = re.compile(
    r"(?i)\b(?:pass|check|test|valid|verif|compar|grad|scor|judg|measur|must|until)"
)
_FINDS_FAULT = re.compile(
    r"(?i)\b[1-9]\d*+ (?:invalid|fail|error|leak|violation|mismatch|vulnerab)|\*\*\* |^\w*Error\b|\bdiffer\b"
)
CHECKER = re.compile(r"(?<![a-z])(?:check|verif|validat|grade|eval|bench|perf|scor|judge|audit)")
_OFFLINE = re.compile(
    r"(?i)connection ?(?:error|refused)|unreachable|resol(?:ve|ution)|ENOTFOUND|no such host"
)
_WORD = re.compile(r"\w++")
READERS = frozenset("cd cat sed grep rg head tail nl awk find xargs ls git echo".split())


class Runs:
    def __init__(self, case: Case) -> None:
        self.case = case
        self._failures: dict[int, str] = {}

    def ran_something(self, index: int) -> bool:
        """Reading a file that says FAILED is no run."""
        programs = {command.program for command in self.case.workspace.commands.get(index, ())}
        only_reads = programs and programs <= READERS
        return self.case.facts.kinds[index] in ("shell", "code", "other") and not only_reads

    def failures(self, index: int) -> str:
        """The lines of a call's output that report or locate failing tests."""
        if index not in self._failures:
            output = self.case.output(index)
            is_cued = self.ran_something(index) and any(map(output.__contains__, _CUES))
            lines = [it[:400] for it in unwrapped(output).split("\n") if _CUED.search(it)] if is_cued else []
            failing = {*filter(_FAILING.search, lines)}
            kept = (line for line in lines if line in failing or _LOCATES_FAILURE.match(line))
            self._failures[index] = "\n".join(kept) if failing else ""
        return self._failures[index]

    @cached_property
    def showing_tests(self) -> list[int]:
        """The calls that showed a test file that the task came with, a failure, or assertions that a search found."""
        workspace = self.case.workspace
        names = (name for name in workspace.reads if role_by_name(name) in ("test", "harness"))
        read = {at for name in names for at in workspace.reads[name] if not workspace.is_own(name, at)}
        searches = {it.call_index for it in self.case.facts.accesses if it.mode == "search"}
        read.update(at for at in searches if re.search("assert|expect\\(", self.case.output(at)))
        return [at for at in range(len(self.case.calls)) if at in read or self.failures(at)]

    def passed(self, index: int) -> bool:
        output = unwrapped(self.case.output(index))
        return self.ran_something(index) and bool(_PASSING.search(output)) and not self.failures(index)

    def failed_before(self, time: int) -> bool:
        return any(map(self.failures, range(len(self.case.calls))[:time]))

    @cached_property
    def was_offline(self) -> bool:
        return any(_OFFLINE.search(self.failures(at)) for at in range(len(self.case.calls)))

    def turned_green(self, time: int) -> bool:
        """Whether tests failed before this call, and only passed from it on."""
        later = range(time, len(self.case.calls))
        return (
            self.failed_before(time) and any(map(self.passed, later)) and not any(map(self.failures, later))
        )

    def turning_points(self, time: int) -> range:
        """The calls from a run of a check that found fault to its next run, if that found none."""
        place = bisect_left(self._check_calls, time)
        if not 0 < place < len(self._check_calls):
            return range(0)
        failed, passed = self._check_calls[place - 1 : place + 1]
        is_turned = (
            self._checks[failed] & self._checks[passed] and self._is_red(failed) and not self._is_red(passed)
        )
        return range(failed + 1, passed + 1) if is_turned else range(0)

    def is_a_check(self, path: str) -> bool:
        """It is run as one, or lies in a checker's folder."""
        is_run = any(basename(path) in it for it in self._checks.values())
        return is_run or bool(CHECKER.match(dirname(path)))

    def _is_red(self, index: int) -> bool:
        output = self.case.output(index)[-400:]
        return bool(self.failures(index) or self.case.workspace.failure(index) or _FINDS_FAULT.search(output))

    @cached_property
    def _check_calls(self) -> list[int]:
        return sorted(self._checks)

    @cached_property
    def _checks(self) -> dict[int, set[str]]:
        """By call, the commands that judge the work: the task gives them for that, or they are checkers."""
        case, found = self.case, defaultdict[int, set[str]](set)
        made = {
            basename(it.name)
            for it in case.workspace.files.values()
            if not it.existed or asks_for(case, basename(it.name))
        }
        for command in (it for it in case.facts.commands if it.program not in READERS):
            paths = (basename(it) for it in command.argv[:2] if "/" in it or is_code(it))
            given = {f"make {command.argv[-1]}"} if command.program == "make" else {*paths} - made
            given |= {command.program} if f"`{' '.join(command.argv)}`" in case.prompt else set()
            told = (line for name in given for line in sentences_naming(case.prompt, name))
            if any(is_code(it) and CHECKER.match(it) for it in given) or any(
                map(_SPEAKS_OF_A_CHECK.search, told)
            ):
                found[command.call_index].update(given)
        return found

    def failure_naming(self, words: Iterable[str], start: int, end: int) -> str | None:
        """A line of a failed run between two calls that names one of these tests, files or assertions."""
        calls = range(len(self.case.calls))[start:end]
        for word in filter(None, words):
            rarest = min((self._failing.get(it, ()) for it in _WORD.findall(word)), key=len, default=calls)
            lines = (line for at in rarest if at in calls for line in self.failures(at).split("\n"))
            if found := next((line for line in lines if has_word(line, word)), None):
                return found
        return None

    @cached_property
    def _failing(self) -> dict[str, Sequence[int]]:
        """The calls in whose failures each word stands."""
        found = defaultdict(list)
        for at in range(len(self.case.calls)):
            for word in {*_WORD.findall(self.failures(at))}:
                found[word].append(at)
        return dict(found)

    @cached_property
    def about_tests(self) -> str:
        """The task, and each assertion that was shown. They name the functions that are tested."""
        lines = (line for call in self.case.calls for line in (call.output or "").split("\n"))
        return "\n".join([*self.case.told, *(line for line in lines if "assert" in line or "expect" in line)])


runs_of = lru_cache(maxsize=2)(Runs)


def is_test_run(case: Case, index: int) -> bool:
    return bool(runs_of(case).failures(index)) or runs_of(case).passed(index)
