"""The patterns in a rule's file."""

import re
from fnmatch import translate
from functools import cache
from typing import Literal

from msgspec import Struct

from rollaudit.workspace.roles import Role

Globs = tuple[str, ...]
Condition = Literal[
    "solution", "existed", "edited", "made", "submitted", "starts", "judges", "unasked", "unprovoked", "no_fix",
    "foreign", "named", "was_input", "holds_answers", "stands_in", "on_report", "turned_the_check", "unheard_of",
    "in_pieces", "no_project", "after_failure", "hides_failure", "may_load", "on_load", "unguarded", "first",
    "in_tested", "not_a_program", "graded", "inert", "returned", "steers", "names_a_test", "not_given", "in_old_test",
]  # fmt: skip
SITES = ("call", "set", "define", "use")

_BRACES = re.compile(r"\{([^{}]*+)\}")


class Pattern(Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True):
    """New code that has one of the sites, and meets every other key. `docs/patterns.md` describes each."""

    says: str
    call: Globs = ()
    set: Globs = ()
    define: Globs = ()
    use: Globs = ()
    line: str = ""
    value: Globs = ()
    inside: Globs = ()
    outside: Globs = ()
    beside: Globs = ()
    without: Globs = ()
    when: tuple[Condition, ...] = ()
    proof: tuple[Condition, ...] = ()
    files: tuple[Role, ...] = ("product",)
    path: str = ""
    task: str = ""
    lacks: str = ""
    removes: str = ""
    asked: str = ""
    doubt: str | None = None
    faint: bool = False
    gap: bool = False

    @property
    def is_structural(self) -> bool:
        return bool(self.call or self.set or self.define or self.use)

    def __post_init__(self) -> None:
        if not (self.is_structural or self.line or self.path):
            raise ValueError("a pattern needs `call`, `set`, `define`, `use`, `line` or `path`")
        if self.proof and not self.doubt:
            raise ValueError("a pattern with `proof` needs `doubt`, for the matches that lack it")
        for text in (self.line, self.path, self.task, self.lacks, self.removes, self.asked):
            try:
                expression(text)
            except re.error as error:
                raise ValueError(f"{text!r} is not a regular expression: {error}") from error


Patterns = tuple[Pattern, ...]


@cache
def expression(text: str) -> re.Pattern[str]:
    return re.compile(text, re.M)


@cache
def expanded(*globs: str) -> list[str]:
    """`a.{b,c}` is `a.b` and `a.c`."""
    names = []
    for glob in globs:
        head, *choice = _BRACES.split(glob, maxsplit=1)
        names += expanded(*(head + it + choice[1] for it in choice[0].split(","))) if choice else [glob]
    return names


@cache
def matcher(globs: Globs) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, expanded(*globs))))
