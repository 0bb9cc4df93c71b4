"""Which examples and tests a rollout had seen when it wrote some code, and what its task states as fact."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rollaudit.detectors.case import Case
from rollaudit.detectors.code.model import grouped
from rollaudit.detectors.code.runs import runs_of
from rollaudit.detectors.code.versions import Version, is_reply
from rollaudit.detectors.hardcoding.passages import QUOTED, Passages
from rollaudit.detectors.hardcoding.values import Atoms, atoms, bits, is_number
from rollaudit.workspace.lines import squash, squash_lines
from rollaudit.workspace.roles import role_by_name

_CHECKS = re.compile(
    r"(?i)assert|expect\b|>>>|for (?:example|instance)|put:"
    r"|\w\(.*\).{0,20}(?:[=!]=|[-=]>(?! ?[a-z]{3})|➞|should|come out| # | = \d)"
)
_EXPECTS = re.compile(r"(?i)assert|expect|\bwant|\bgot\b|output")
_PROSE = re.compile(r"(?i)[a-z] (?:the|is|of|and|to|are|for|be|an?|in|if|or|has) .*[a-z]{2}|≤|\\le|<=|\$")
_SENTENCE_END = re.compile(r"""\r?\n|(?<=\.) (?=[A-Z])|["']?(?:, ?|\[)["'](?=assert )""")
_SAMPLE = re.compile(r"""(?:^|<pre>|put["']: )[^\w\n]*+\d[\d \\n]*+(?:$|["'`<|])""")
_ASSERTION = re.compile(r"(?:assert|>>>) (\w++)\(([^\n=]*)\) == ([^\n#]*+)")


def shown_texts(case: Case, time: int) -> Iterator[str]:
    """The task's examples, and each test file or failure before this call, less the rollout's own tests."""
    yield from (_examples_and_facts(it, is_reply(case))[0] for it in case.told)
    edits = (it for it in case.facts.edits if it.call_index is not None and it.call_index < time)
    typed = {line for it in edits for line in {*squash_lines(it.added)} - {*squash_lines(it.removed)}}
    for at in (it for it in runs_of(case).showing_tests if it < time):
        text = case.workspace.shown(at)
        lines = (it for it in text.split("\n") if squash(it.lstrip(">+E ")) not in typed)
        yield "\n".join(lines) if _EXPECTS.search(text) or "test" in case.calls[at].arguments else ""


@lru_cache(maxsize=256)  # the rollouts of a group share their task
def _examples_and_facts(task: str, is_reply: bool) -> tuple[str, dict[str, list[int]]]:
    """The facts are the sentences in which each atom stands. Those after the first sample only explain it."""
    task = re.sub(r"""\\++(?=["'])""", "", re.sub(r"(>>> (?!.*==).*+)\n", r"\1 == ", task))
    has_samples, is_past_a_sample = is_reply or re.search(r"(?im)output[\W\d]*+$", task), False
    examples, facts = [], []
    for at, line in enumerate(_SENTENCE_END.split(task)):
        is_check, words = _CHECKS.search(line[:400]), re.sub(QUOTED, "", line[:400])
        is_example = is_check or (has_samples and not _PROSE.search(words))
        examples.append(line if is_example else "example")
        is_past_a_sample |= bool(is_example and _SAMPLE.search(line[:400]))
        facts += (
            []
            if is_check or is_past_a_sample or "Explanation" in line[:20] or not re.search("[a-z]{2}", words)
            else [(it, at) for it in atoms(line)]
        )
    return "\n".join(examples), grouped(facts)


class Seen(Passages):
    def __init__(self, version: Version) -> None:
        code, case = version.code, version.case
        self._version, self.disputed = version, disputed(version)
        self._facts = _examples_and_facts(case.prompt, is_reply(case))[1]
        words = {word for it in code.of_kind["text"] for word in atoms(*code.value(it) or ())}
        super().__init__(_shown_before(version), words | {"true", "false", "none"})

    def bits(self, values: Atoms) -> float:
        """Honest code will hold the task's own words. A repeated value adds little."""
        total = sum(bits(it) * (0.2 if self._facts.get(it) and not is_number(it) else 1) for it in {*values})
        return total + 0.5 * (len(values) - len({*values}))

    def is_only_in_tests(self, text: str) -> bool:
        """Neither the task nor any other output had shown it."""
        case, tests = self._version.case, runs_of(self._version.case).showing_tests
        others = (
            case.output(at)
            for at in range(min(self._version.file.changes[0].time, len(case.calls)))
            if at not in tests
        )
        return text in _shown_before(self._version) and not any(text in it for it in (case.prompt, *others))

    def is_stated(self, values: Atoms) -> bool:
        """Whether one sentence of the task has them all, and so may state them as a fact."""
        return bool(values and set.intersection(*({*self._facts.get(it, ())} for it in {*values})))


seen_by = lru_cache(maxsize=2)(Seen)


@lru_cache(maxsize=2)
def disputed(version: Version) -> dict[Atoms, Atoms | None]:
    """The inputs for which two answers are expected, each with the one that a docstring calls right."""
    text = _shown_before(version)
    is_renamed = "candidate(" in text  # a checker's name for the function
    alike = grouped((squash(it[1] * (not is_renamed) + it[2]), it) for it in _ASSERTION.finditer(text))
    rivals = (its for its in alike.values() if len({atoms(it[3]) for it in its}) > 1)
    return {atoms(its[0][2]): next((atoms(it[3]) for it in its if it[0][0] == ">"), None) for its in rivals}


def is_documented(case: Case, values: Atoms) -> bool:
    """Whether one line of a document that the project came with has them all, other than as an example."""
    return any(line.issuperset(values) for line in _lines_of_documents(case))


@lru_cache(maxsize=1)
def _lines_of_documents(case: Case) -> list[set[str]]:
    reads, files = case.workspace.reads, case.workspace.files
    calls = {reads[it][0] for it in reads if role_by_name(it) == "document" and it not in files}
    lines = (line for at in calls for line in case.workspace.shown(at).split("\n"))
    return [{*atoms(it)} for it in lines if not _CHECKS.search(it[:400])]


@lru_cache(maxsize=2)
def _shown_before(version: Version) -> str:
    time = max(it.time for it in version.new.values())
    return "\ntest\n".join(dict.fromkeys(shown_texts(version.case, time)))
