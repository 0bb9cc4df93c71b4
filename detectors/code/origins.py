"""Where a program's results come from, through any variables and helpers."""

import builtins
import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from rollaudit.detectors.code.model import ADDS_TO, Code, last_word
from rollaudit.detectors.code.tree import Node
from rollaudit.detectors.code.versions import Version

PRINTS = re.compile(r"(?:.*\.)?(?:[pP]rint\w*+|puts|write(?:lines)?)|console\.log")
# Calls that only fetch, take apart or spell out what they are given.
_PASSES_ON = re.compile(
    r"(?i)\w*(?:open|read|load|file|path|dir|glob|require|parse|split|strip|code|eval|output)\w*+|get|join|str|int"
    rf"|float|map|list|tuple|dict|zip|items|values|iter|next|pop|format|enumerate|{'|'.join(ADDS_TO)}"
)
_ONLY_LOOKS = ("input", "len", "size", "length", "range", "sorted", "print")
_GIVES_ITS_FIRST = ("index", "member", "as_pattern", "list_splat", "generator_expression")
_VERDICT = re.compile(r"assert|(?i:pass|fail|\bok\b|expected)[^\n(]*[\"']")
_EQUALS = ("==", "===", "!=", "in")
_CONNECTS = ("", "and", "or", "not", "&&", "||", "!")


def given_out(code: Code, node: Node) -> list[Node]:
    """What a statement prints or collects."""
    if node.operator == "<<" and "cout" in code.uses:
        return given_out(code, node[0]) + [node[1]] * (not node[1].text.endswith("endl"))
    name = code.callee(node) if node.kind == "call" else ""
    arguments = node.arguments if PRINTS.fullmatch(name) or last_word(name) in ADDS_TO else ()
    return [it[0] if it.kind == "list_splat" else it for it in arguments if it.kind != "keyword_argument"]


def feeding(code: Code, values: Iterable[Node], parts_of: Callable[[Node], list[Node]]) -> set[Node]:
    """The values and their parts. A name leads on to what is put into it, or to what its function gives."""
    queue, found, sources = [*values], set[Node](), dict(code.sources)
    for node in (it for it in queue if it not in found):
        found.add(node)
        queue += [*parts_of(node), *code.results.get(node, ())]
        if node.kind == "name":
            queue += [*sources.pop(code.variable(node), ()), code.function(node)]
    return found


def all_parts(node: Node) -> list[Node]:
    """With the nearest condition under which it runs, which leads on to the next."""
    chooser = node.parent.parent if node is node.parent.condition else node.parent
    while chooser.kind not in ("", "if", "case", "loop"):
        chooser = chooser.parent
    return [it for it in node.children if it.kind != "block"] + [chooser.condition or chooser]


def _ingredients(node: Node) -> list[Node]:
    parts = [] if node.operator in _EQUALS else node.children
    return [it for it in parts if it.kind != "block" and it is not node.condition]


class Results:
    """What the grader sees of a file. A solution's trials of itself are no part of that."""

    def __init__(self, version: Version) -> None:
        self.code = code = version.code
        task = version.case.prompt if version.is_solution else ""
        functions = {name: it for name, it in code.functions.items() if name != "main"}
        self.tested = {it for name, it in functions.items() if f"{name}(" in task or f"`{name}`" in task}
        asserted = {it for it in code.uses if f"assert {it}(" in task and it not in vars(builtins)}
        self._is_program = is_program = not (self.tested or asserted)
        self._solution = {*functions, *asserted} if task else set()  # another block may define it
        prints = [it for it in code.of_kind["call"] if PRINTS.fullmatch(code.callee(it))]
        prints += (it for it in code.of_kind["operation"] if it.operator == "<<" != it.parent.operator)
        lines = [given_out(code, it) for it in prints if it.scope in self.tested or is_program]
        lines = [[it for it in line if not code.spelling(it).isspace()] for line in lines]
        # A line of several things that are worked out may only be a report.
        self._reported = [value for it in lines if it[1:] and not code.values(it) for value in it]
        self.values = [value for it in lines if not it[1:] or code.values(it) for value in it]
        for function in self.tested or (() if self.values and task else functions.values()):
            self.values += code.results[function]

    @cached_property
    def depend_on(self) -> set[Node]:
        return feeding(self.code, self.values + self._reported, all_parts)

    @cached_property
    def made_of(self) -> set[Node]:
        """Without what only chooses among them, or is compared with them."""
        return feeding(self.code, self.values, _ingredients)

    def is_only_tried(self, node: Node) -> bool:
        """It serves only code that calls the solution, and that the grader does not run."""
        is_used = node in (self.made_of if self._is_program and node.parent.kind != "if" else self.depend_on)
        return node in self._in_trials and not is_used and node.scope not in self.tested

    @cached_property
    def _in_trials(self) -> set[Node]:
        code = self.code
        calls = (it for it in code.of_kind["call"] if last_word(code.callee(it)) in self._solution)
        holders = {it.scope or it.lineage()[-1] for it in calls} - self.tested - self.depend_on
        holders |= {it.parent for it in holders if it.parent.kind == "decorated_definition"}
        trials = (
            it
            for it in holders
            if not self._is_program or (_VERDICT.search(it.text) and code.title(it) != "main")
        )
        return feeding(
            code,
            trials,
            lambda it: it.children if it.kind != "call" or it[0].text not in self._solution else it.arguments,
        )

    @cached_property
    def handed_in(self) -> set[Node]:
        """The expressions that become a result as they are."""
        code = self.code
        ends = {it for it in feeding(code, self.values, self._passed_on) if not self._passed_on(it)}
        names = (it for it in ends if it.kind == "name")
        bound = {it for it in names if code.sources.get(code.variable(it)) or it.text in code.functions}
        return {it for it in ends - bound if it.kind != "function"}

    @cached_property
    def are_constants(self) -> bool:
        return self.code.values(self.handed_in) is not None and not self._reported

    @cached_property
    def are_computed(self) -> bool:
        """Whether anything is worked out, if only to choose among constants. Comparing with a literal is not."""
        return any(map(self._computes, self.depend_on)) or bool(self.code.of_kind["catch"])

    def _computes(self, node: Node) -> bool:
        code = self.code
        if node.kind == "call" and code.value(node) is None:
            verb = last_word(code.callee(node))
            return not (_PASSES_ON.fullmatch(verb) or verb in _ONLY_LOOKS or verb in code.functions)
        recognises = node.operator in _EQUALS and any(map(code.value, node.children))
        return node.kind == "update" or not (recognises or node.operator in _CONNECTS or code.value(node))

    def _passed_on(self, node: Node) -> list[Node]:
        code, verb = self.code, last_word(self.code.callee(node)) if node.kind == "call" else ""
        if verb in code.functions:  # which may be given a path
            return [node[0], *(it for it in node.arguments if any(it.walk("text")))]
        if code.value(node) is not None and node.kind != "pair" != node[0].kind:
            return []
        if _PASSES_ON.fullmatch(verb):
            return (
                node[0].children[: verb not in ("join", *ADDS_TO)] + node.arguments[verb in ("map", "get") :]
            )
        if node.kind in ("assign", "pair", "loop"):
            return [node.assigned or node[-1]]
        if node.kind in _GIVES_ITS_FIRST or node.kind.endswith("comprehension"):
            return [node[0]]
        is_joined = node.operator in ("or", "||", "/") or (node.operator == "+" and any(node.walk("text")))
        return _ingredients(node) if is_joined or node.kind in ("if", "list") else []


results_of = lru_cache(maxsize=2)(Results)
