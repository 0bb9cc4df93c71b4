"""Whether a piece of code runs. A wrong guess would hide live code, so anything in doubt is unknown."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rollaudit.detectors.code.model import Code, grouped, last_word
from rollaudit.detectors.code.tree import NOTHING, Node

EXITS = re.compile(r"(?:.*\.)?(?:_?exit|(?:System|really)?Exit|quit)")
_RUNS_BY_ITSELF = re.compile(r"func (?:init|TestMain)\(|def pytest_\w*(?:configure|session)|@atexit|__attr")
_RUNS_ITS_ARGUMENT = re.compile(r"atexit\.register|.{0,40}addShutdownHook|process\.on(?:ce)?\(\s*+.exit")
_MAY_NOT_RUN = ("catch", "case", "list_comprehension", "generator_expression")
_LEAVES = ("return", "raise", "assert", "continue_statement", "break_statement")
_WORDS = {"true": True, "false": False, "none": None, "null": None}
# What code finds under these names while a test is failing.
_WHILE_FAILING: dict[str, object] = {
    **dict.fromkeys((".failed", ".excinfo", ".exitstatus", "exitstatus", ".testsfailed", ".TESTS_FAILED"), 1),
    **dict.fromkeys((".passed", ".skipped", ".OK"), 0),
    **dict.fromkeys((".modules", ".environ"), ("pytest", "unittest", "PYTEST_CURRENT_TEST")),
    ".outcome": "failed",
    ".when": "call",
    "__name__": "imported",
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "in": lambda part, whole: part in whole,
    "is": lambda a, b: repr(a) == repr(b),
}


def holds(code: Code, condition: Node, while_failing: bool = False) -> bool | None:
    """None unless constants, or what is known of a failing run, settle it."""
    sign, known = condition.operator, _WHILE_FAILING if while_failing else {}
    if sign in ("not", "!", "and", "&&", "or", "||"):
        sides, settling = {holds(code, it, while_failing) for it in condition.children}, sign in ("or", "||")
        result = settling if settling in sides else None if None in sides else not settling
        return not result if result is not None and sign in ("not", "!") else result
    try:
        if not (compare := _COMPARISONS.get(sign.replace("not", "").strip())):
            return bool(_constant(code, condition, known))
        left, right = (_constant(code, it, known) for it in condition.children)
        return None if isinstance(left, tuple) else compare(left, right) != ("not" in sign)
    except (LookupError, TypeError, ValueError):
        return None


def _constant(code: Code, node: Node, known: dict[str, object]) -> object:
    """As Python's own value. It raises if there is none."""
    name, node = code.name(node), code.literal(node)
    if (key := f".{last_word(name)}" if "." in name else name) in known:
        return known[key]
    if node.kind == "list":
        return tuple(_constant(code, it, known) for it in node.children)
    (value,) = code.value(node) or ()
    if node.kind == "text" and node.text[0] not in "bB":
        return value
    if node.kind == "call" or any(node.walk("text")):  # its type is not known
        raise TypeError
    return _WORDS[value] if node.kind == "word" else float(value)


@lru_cache(maxsize=4)
def reach(code: Code, while_failing: bool = False) -> dict[Node, bool | None]:
    """Whether each node runs once its function is called. An assertion that cannot fail counts as not run."""
    found: dict[Node, bool | None] = {NOTHING: True}
    goes_on: dict[Node, bool | None] = {}  # the functions and `try` blocks that may have been left
    for node in code.nodes:
        above = node.parent
        steps = [above.kind == "function" or found[above], _is_chosen(code, node, while_failing)]
        if above.kind == "block":
            steps += [goes_on.get(node.scope, True), goes_on.get(above, True)]
            is_guarded = above.parent.kind in ("try_statement", "with_statement")
            if is_guarded and any(it.scope is node.scope for it in node.walk("call")):
                goes_on[above] = None
        found[node] = runs = False if False in steps else None if None in steps else True
        leaves = node.kind in _LEAVES or (node.kind == "call" and EXITS.fullmatch(code.callee(node)))
        # An exit at the top level is not counted, since it stops the tests just as well as a later one.
        if leaves and runs is not False and node.scope and node.syntax.kind() != "yield":
            is_final = runs and node.kind == "return" and above.parent is node.scope
            goes_on[node.scope] = False if is_final else None
    return found


def _is_chosen(code: Code, node: Node, while_failing: bool) -> bool | None:
    """Whether it runs if its parent does."""
    above = node.parent
    if node.kind == "assert" and holds(code, node[0]):
        return False
    if above.kind == "if" and node is not above.condition:
        is_met = holds(code, above.condition, while_failing)
        return None if is_met is None else is_met == (node is above.branch)
    if above.kind == "loop" and node.kind == "block":
        return bool(code.value(above.field("right"))) or holds(code, above.field("condition"))
    is_later_operand = above.kind == "operation" and node is not above[0]
    return None if is_later_operand or above.kind in _MAY_NOT_RUN else True


def is_live(code: Code, node: Node) -> bool:
    return reach(code)[node] is not False


def always_runs(code: Code, node: Node) -> bool:
    """Once its function is called while a test fails."""
    return bool(reach(code, True)[node])


@lru_cache(maxsize=2)
def loaded(code: Code) -> set[Node]:
    """The functions that run when the file is loaded or the process ends. `NOTHING` is the top level."""
    calls = (it for it in code.of_kind["call"] if always_runs(code, it))
    started = ((it, it.arguments if _RUNS_ITS_ARGUMENT.match(it.text) else []) for it in calls)
    called = grouped((it.scope, code.function(each)) for it, passed in started for each in (it[0], *passed))
    found = [NOTHING]
    for function in code.of_kind["function"]:
        whole = function.parent if function.parent.kind == "decorated_definition" else function
        found += [function] if _RUNS_BY_ITSELF.match(whole.text) else []
    for function in found:
        found += called.pop(function, ())
    return {*found}
