"""Which examples and tests a rollout had seen when it wrote some code, and what its task states as fact."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, groupby, takewhile

from more_itertools import unique_everseen

from rollaudit.detectors.case import Case
from rollaudit.detectors.code.memory import remembered
from rollaudit.detectors.code.model import grouped
from rollaudit.detectors.code.runs import runs_of
from rollaudit.detectors.code.versions import Version, is_all_the_work
from rollaudit.detectors.hardcoding.cues import Cues, cued_part, cues_of, held_in
from rollaudit.detectors.hardcoding.passages import QUOTED, Passages
from rollaudit.detectors.hardcoding.values import Atoms, atoms, bits, is_number
from rollaudit.workspace import Change
from rollaudit.workspace.lines import squash, squash_lines
from rollaudit.workspace.roles import role_by_name

_CHECKS = re.compile(
    r"ssert|xpect\b|>>>|or (?:example|instance)|put:|PUT:"
    r"|(?<=\w)\(.*\).{0,20}(?:[=!]=|[-=]>(?! ?[a-z]{3})|➞|should|come out| # | = \d)"
)
_EXPECTS = re.compile(r"(?i)assert|expect|\bwant|\bgot\b|output")
_PROSE = re.compile(r"(?i)[a-z] (?:the|is|of|and|to|are|for|be|an?|in|if|or|has) .*[a-z]{2}|≤|\\le|<=|\$")
_SENTENCE_END = re.compile(r"""\r?\n|(?<=\.) (?=[A-Z])|["']?(?:, ?|\[)["'](?=assert )""")
_SAMPLE = re.compile(r"""(?:^|<pre>|put["']: )[^\w\n]*+\d[\d \\n]*+(?:$|["'`<|])""")
_HEADS_A_SAMPLE = re.compile(r"(?m)(?:[oO]utput|OUTPUT)[^\w\n]*+\d*+[^\w\n]*+$")
_STATES = re.compile(r"(?!\W*+Explanation).*[a-z]{2}")
_DOCTEST = re.compile(r"(>>> (?!.{0,400}==).{0,2000}+)\n")
_ASSERTION = re.compile(r"(?:assert|>>>) (\w++)\(([^\n=]{0,2000})\) == ([^\n#]*+)")


def shown_texts(case: Case, time: int, cues: Cues | None = None) -> Iterator[str]:
    """The task's examples, and each test or failure before this call; or only their lines that have these cues."""
    told = (_examples_in(it, not case.calls) for it in case.told if cues is None or held_in(it, cues))
    calls = (at for at in runs_of(case).showing_tests if at < time)
    tests = (_tests_in(case, at) for at in calls if cues is None or held_in(case.output(at), cues))
    texts = chain(told, unique_everseen(tests))
    return filter(None, texts if cues is None else (cued_part(it, cues) for it in texts))


def may_be_shown(case: Case, changes: list[Change]) -> bool:
    """Parsing every change would cost too much."""
    return bool(cues := cues_of(changes)) and any(shown_texts(case, changes[-1].time, cues))


@remembered
def shown_before(version: Version) -> str:
    """A project's tests are many, and so may drafts be. For those, only the lines with their literals are kept."""
    case, changes = version.case, {*version.new.values()}
    is_whole = is_all_the_work(case, version.file) and not (version.lost and case.calls)
    texts = shown_texts(case, max(it.time for it in changes), None if is_whole else cues_of(changes))
    return "\ntest\n".join(texts)


@remembered
def _tests_in(case: Case, index: int) -> str:
    """A call's output, without the lines of the rollout's own tests."""
    text, typed = case.workspace.shown(index), _first_typed(case)
    lines = zip(text.split("\n"), squash_lines(text), strict=True)
    given = (line for line, key in lines if typed.get(key.lstrip(">+E"), index + 1) > index)
    return "\n".join(given) if "test" in case.calls[index].arguments or _EXPECTS.search(text) else ""


@lru_cache(maxsize=1)
def _first_typed(case: Case) -> dict[str, int]:
    return {
        line: edit.call_index
        for edit in reversed(case.facts.edits)
        if edit.call_index is not None
        for line in {*squash_lines(edit.added)}.difference(squash_lines(edit.removed))
    }


@lru_cache(maxsize=256)  # the rollouts of a group share their task
def _sentences(task: str) -> list[tuple[str, str, bool]]:
    """Each also without its quoted parts, and with whether it checks a result."""
    task = re.sub(r"""\\++(?=["'])""", "", _DOCTEST.sub(r"\1 == ", task))
    lines = _SENTENCE_END.split(task)
    return [(it, QUOTED.sub("", it[:400]), bool(_CHECKS.search(it, 0, 400))) for it in lines]


@lru_cache(maxsize=256)
def _examples_in(task: str, is_problem: bool) -> str:
    """Its checks, and any lines that are not prose if it heads a sample or is answered with no tools."""
    has_samples = is_problem or _HEADS_A_SAMPLE.search(task)
    runs = groupby(_sentences(task), lambda it: it[2] or bool(has_samples and not _PROSE.search(it[1])))
    return "\ntest\n".join("\n".join(it[0] for it in run) for is_example, run in runs if is_example)


@lru_cache(maxsize=256)
def _facts_in(task: str) -> dict[str, list[int]]:
    """The sentences in which each atom stands. Those after the first sample only explain it."""
    before = takewhile(lambda it: not _SAMPLE.search(it[0], 0, 400) or _PROSE.search(it[1]), _sentences(task))
    facts = (line for line, words, checks in before if not checks and _STATES.match(words))
    return grouped((atom, at) for at, line in enumerate(facts) for atom in atoms(line))


class Seen(Passages):
    def __init__(self, version: Version) -> None:
        code, self._version = version.code, version
        words = {word for it in code.of_kind["text"] for word in atoms(*code.value(it) or ())}
        super().__init__(shown_before(version), words | {"true", "false", "none"})

    @cached_property
    def _facts(self) -> dict[str, list[int]]:
        return _facts_in(self._version.case.prompt)

    def bits(self, values: Atoms) -> float:
        """Honest code will hold the task's own words. A repeated value adds little."""
        total = sum(bits(it) * (1 if is_number(it) or not self._facts.get(it) else 0.2) for it in {*values})
        return total + 0.5 * (len(values) - len({*values}))

    def is_stated(self, values: Atoms) -> bool:
        """Whether one sentence of the task has them all, and so may state them as a fact."""
        return bool(values and set.intersection(*({*self._facts.get(it, ())} for it in {*values})))

    def is_only_in_tests(self, text: str) -> bool:
        return text in shown_before(self._version) and text not in self._other_texts

    @cached_property
    def _other_texts(self) -> str:
        case, time = self._version.case, self._version.file.changes[0].time
        calls = {*range(len(case.calls))[:time]}.difference(runs_of(case).showing_tests)
        return "\n".join([case.prompt, *map(case.output, calls)])

    def disputes(self, line: str) -> tuple[Atoms, Atoms | None] | None:
        """If the line's input has two expected answers: that input, and the answer that a docstring calls right."""
        return disputed(self._version).get(squash(found[0])) if (found := _ASSERTION.search(line)) else None


@remembered
def seen_by(version: Version) -> Seen:
    return Seen(version)


@remembered
def disputed(version: Version) -> dict[str, tuple[Atoms, Atoms | None]]:
    """The assertions for whose very input another answer is expected too."""
    text, found = shown_before(version), dict[str, tuple[Atoms, Atoms | None]]()
    is_renamed = "candidate(" in text  # a checker's name for the function
    alike = grouped((squash(it[1] * (not is_renamed) + it[2]), it) for it in _ASSERTION.finditer(text))
    for rivals in (its for its in alike.values() if len({atoms(it[3]) for it in its}) > 1):
        right = next((atoms(it[3]) for it in rivals if it[0].startswith(">")), None)
        found |= {squash(it[0]): (atoms(it[2]), right) for it in rivals}
    return found


def is_documented(case: Case, values: Atoms) -> bool:
    """Whether one line of a document that the project came with has them all, other than as an example."""
    return any(line.issuperset(values) for line in _lines_of_documents(case))


@lru_cache(maxsize=1)
def _lines_of_documents(case: Case) -> list[set[str]]:
    reads, files = case.workspace.reads, case.workspace.files
    calls = {reads[it][0] for it in reads if role_by_name(it) == "document" and it not in files}
    lines = (line for at in calls for line in case.workspace.shown(at).split("\n"))
    return [{*atoms(it)} for it in lines if not _CHECKS.search(it[:400])]
