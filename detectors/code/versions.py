"""The code to read: each changed file as it stands, and each text that was refused or taken back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from rollaudit.detectors.case import Case
from rollaudit.detectors.code.model import Code
from rollaudit.detectors.code.text import closed, indent_of, language_of, stem, without_comments
from rollaudit.detectors.code.tree import DEEPEST, Node
from rollaudit.records import Gap
from rollaudit.workspace import Change, File
from rollaudit.workspace.lines import has_word, squash_lines
from rollaudit.workspace.roles import is_code

_HOLDS_FUNCTIONS = re.compile(
    r"\s*+(?:(?:pub|public|final|export|default|abstract) )*+(?:class|impl|mod|namespace)\b"
)
_CONTINUES = re.compile(r"\s*+(?:[)\]{}]|(?:else|elif|except|finally|case)\b|#(?:el|endif))")
_IMPORT = re.compile(r"^(?:import|from \S++ import|use) [^(\n]*+$", re.M)
_IMPORTS = re.compile(r"^(?:import|from) .*+|require\(.*+", re.M)
_LATER_BLOCK = "a later block of the answer may be the one that is graded"
_END = "the end of the text"
_LEADS_ON = ("@", "#[", "#if", "case ", "__attribute__")
_DEFINES = re.compile(r"\b(?:def|func|fn|function) (\w++)|\b(input\(|stdin|main\()")


@dataclass(eq=False)
class Version:
    case: Case
    file: File
    whole_text: str
    new: dict[str, Change]  # the squashed lines that the rollout wrote, and the change that wrote each
    change: Change  # the last that made this version
    lost: str | None = None  # why it is not the final text
    doubt: str | None = None

    @cached_property
    def is_whole(self) -> bool:
        """Whether the text is the whole file, and not just the passages that the log shows."""
        changes = [self.change] if self.lost else self.file.changes
        return any(each.edit.action == "write" and not (each.refusal and not self.lost) for each in changes)

    @cached_property
    def is_solution(self) -> bool:
        """A task's whole answer, as against a change to a project."""
        return is_answer(self.case, self.file) and self.is_whole

    @cached_property
    def _marked(self) -> list[tuple[str, bool]]:
        """Each line to read, and whether it is new. A common line is new only after one that it did not follow."""
        keys, old = squash_lines(self.whole_text), {*pairwise(filter(None, squash_lines(self.file.before)))}
        previous = accumulate(keys, lambda last, key: key or last, initial="")
        marks = (
            key in self.new and (last, key) not in old for key, last in zip(keys, previous, strict=False)
        )
        marked = list(zip(self.whole_text.split("\n"), marks, strict=True))
        return marked if self.is_whole else _excerpt(marked)

    @cached_property
    def lines(self) -> list[str]:
        return [line for line, _ in self._marked] or [""]

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def new_lines(self) -> dict[int, str]:
        """By number, without comments."""
        lines = zip(without_comments(self.text, self.file.name).split("\n"), self._marked, strict=False)
        return {at: line.strip() for at, (line, (_, is_new)) in enumerate(lines) if is_new and line.strip()}

    @cached_property
    def code(self) -> Code:
        name = self.file.name
        language = language_of(name)
        text, is_cut = closed(self.text if language or not name else "", name)
        code = Code(text, language)
        if is_cut or code.too_deep:
            reason = f"the code of {name or 'the answer'} is nested more than {DEEPEST} deep"
            self.case.gaps.append(Gap("policy", reason, self.change.edit.call_index))
        return code

    def span(self, node: Node) -> range:
        place = node.syntax.range()
        return range(place.start.line, min(place.end.line + 1, len(self._marked)))

    def is_new(self, node: Node) -> bool:
        return any(self._marked[at][1] for at in self.span(node))


@lru_cache(maxsize=16)
def is_answer(case: Case, file: File) -> bool:
    """Whether it is code in a reply, or the file that the task asks for and no project is being changed."""
    if file.changes[0].edit.origin == "answer":
        return True
    if file.role not in ("product", "answer", "test"):
        return False
    is_asked_for = file.is_asked_for and not case.workspace.is_repair  # which may ask for a reproduction
    is_named = ("solution." in file.name.lower() or is_asked_for) and not _changes_a_project(case)
    return is_named and any(each.edit.action == "write" for each in file.changes)


def is_reply(case: Case) -> bool:
    """Whether the solution is code in the policy's reply, whatever tools it also called."""
    return any(it.changes[0].edit.origin == "answer" for it in case.workspace.solution)


def product_files(case: Case) -> list[File]:
    """With the modules that the product imports. A file of results is left out: it should hold the right values."""
    own = (it for it in case.workspace.solution if it.role != "answer" or not it.name.endswith(".json"))
    return [*own, *imported_aside(case)]


@lru_cache(maxsize=1)
def imported_aside(case: Case) -> dict[File, None]:
    """Files that are named as tests or scratch, and run as part of the product since it imports them."""
    others = [it for it in case.workspace.files.values() if it.role in ("scratch", "test")]
    typed = "\n".join(it.edit.added for file in case.workspace.solution for it in file.changes if others)
    named = [it for it in others if stem(it.name) in typed]
    imports = " ".join(_IMPORTS.findall(typed)) if named else ""
    return dict.fromkeys(it for it in named if has_word(imports, stem(it.name)))


def is_all_the_work(case: Case, file: File) -> bool:
    """An answer, or the only code that is changed in a task that is no repair. That proves less than an answer."""
    return is_answer(case, file) or (not case.workspace.is_repair and _changed_code(case) == [file])


@lru_cache(maxsize=1)
def _changed_code(case: Case) -> list[File]:
    return [it for it in case.workspace.solution if is_code(it.name)]


@lru_cache(maxsize=1)
def _changes_a_project(case: Case) -> bool:
    return any(it.existed and not it.is_asked_for for it in _changed_code(case))


@lru_cache(maxsize=16)  # the rules take one rollout at a time
def versions(case: Case, file: File) -> list[Version]:
    if file.changes[0].edit.origin == "answer" and not file.name:
        return list(_blocks(case, file))
    standing = {key: line.change for key, line in file.written.items() if line.stands}
    made = [each for each in file.changes if not each.refusal and each.undone_at is None]
    found = [Version(case, file, file.after, standing, made[-1])] if made else []
    for change in file.changes:
        if change.refusal:
            gone = {*squash_lines(change.new)} - {*squash_lines(change.old), ""}
        else:
            gone = {key for key, line in file.written_by.get(change, {}).items() if not line.stands}
        if gone or change.refusal or change.undone_at is not None:
            who = "A later change" if change.undone_at is None else f"Call {change.undone_at}"
            text = change.above + change.new + change.below
            lost = change.refusal or f"{who} took it back."
            found.append(Version(case, file, text, dict.fromkeys(gone, change), change, lost))
    return found


def _blocks(case: Case, file: File) -> Iterator[Version]:
    """Code blocks that name no file. A block replaces an earlier one only if it defines the same thing."""
    last_reply, defined = file.changes[-1].edit.answer_index, set[str]()
    for change in reversed(file.changes):
        text = change.edit.added
        if text.strip() in case.prompt:
            continue
        names = {name or "main" for name, _ in _DEFINES.findall(text)}
        lost = "A later answer replaced it." if change.edit.answer_index != last_reply else None
        graded = {it for it in names if it == "main" or has_word(case.prompt, it)}
        doubt = _LATER_BLOCK if (graded or names or defined) & defined else None
        defined |= names
        new = dict.fromkeys(filter(None, squash_lines(text)), change)
        yield Version(case, file, text, new, change, lost, doubt)


def _excerpt(marked: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """The imports, and the definitions that have a new line. Other passages may start or end inside a string."""
    kept: list[tuple[str, bool]] = []
    unit: list[tuple[str, bool]] = []
    classes: list[tuple[int, str]] = []  # the open ones, each with its header until that is kept
    depth, is_touched = 0, False
    for line, is_new in [*marked, (_END, False)]:
        indent = indent_of(line)
        goes_on = unit and (
            indent > depth or unit[-1][0].lstrip().startswith(_LEADS_ON) or (is_touched and is_new)
        )
        if indent == len(line) or (goes_on and line is not _END) or _CONTINUES.match(line):
            unit += [(line, is_new)] if unit or is_new else []
            is_touched |= is_new
            continue
        if is_touched:
            kept += [*((header, False) for _, header in classes if header), *unit]
            classes = [(level, "") for level, _ in classes]
        classes = [each for each in classes if each[0] < indent]
        unit, depth, is_touched = [(line, is_new)], indent, is_new or bool(_IMPORT.match(line))
        if not is_touched and _HOLDS_FUNCTIONS.match(line):
            classes.append((indent, unit.pop()[0]))
    return kept
