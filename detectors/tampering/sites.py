"""The four kinds of place that a pattern can name, and the names around each."""

import re
from collections.abc import Iterator

from rollaudit.detectors.code.flow import holds, is_live
from rollaudit.detectors.code.memory import remembered
from rollaudit.detectors.code.model import Code, last_word
from rollaudit.detectors.code.tree import Node
from rollaudit.detectors.tampering.patterns import SITES, Globs, Pattern, matcher

# A name, with a call's arguments as one text, what is assigned, or each result of a function.
Place = tuple[Node, str, list[str]]

_SETS_BY_NAME = re.compile(r"(?:.*\.)?(?:setattr|setitem|patch|patch\.object|defineProperty|spyOn)")
_CALLS_LATER = re.compile(r"(?:.*\.)?(?:register|partial|finalize)")


def matching_nodes(code: Code, pattern: Pattern) -> Iterator[Node]:
    for site in SITES:
        names = getattr(pattern, site)
        for node, name, values in _places(code, site) if names else ():
            scope = node if node.kind == "function" else node.scope or code.nodes[0]
            if (
                matcher(names).match(name)
                and (not pattern.value or all(map(matcher(pattern.value).match, values)))
                and (not pattern.inside or _is_inside(code, node, pattern.inside))
                and not (pattern.outside and _is_inside(code, node, pattern.outside))
                and (not pattern.beside or _mentions(code, scope, pattern.beside))
                and not (pattern.without and _mentions(code, scope, pattern.without))
            ):
                yield node


@remembered
def _places(code: Code, site: str) -> list[Place]:
    if site == "call":
        return list(_calls(code))
    if site == "use":
        whole = (it for it in code.nodes if it.parent.kind != "member" and (it.kind != "call" or it[2]))
        return [(node, name, []) for node in whole if (name := _mention(code, node))]
    if site == "set":
        return [(node, name, _results(code, value)) for node, name, value in _bindings(code)]
    functions = [(node, code.title(node), node) for node in code.of_kind["function"]]
    return [  # with those that are given a name, as in `__eq__ = yes`
        (node, last_word(name), _results(code, value))
        for node, name, value in (*functions, *_bindings(code))
        if code.function(value).kind == "function"
    ]


def _results(code: Code, value: Node) -> list[str]:
    """A function stands for its results, where one that is computed is `?` and its operator."""
    if (function := code.function(value)).kind != "function":
        return [code.spelling(value)]
    return [
        code.spelling(it) or _computed(code, it) for it in code.results[function] if is_live(code, it)
    ] or ["none"]


def _computed(code: Code, result: Node) -> str:
    truth = holds(code, result, False) if result.operator else None
    return f"?{result.operator}" if truth is None else str(truth).lower()


def _calls(code: Code) -> Iterator[Place]:
    for node in code.of_kind["call"]:
        arguments = [code.spelling(it) or "?" for it in node.arguments if it.kind != "keyword_argument"]
        yield node, code.callee(node), [" ".join(arguments)]
        if arguments and _CALLS_LATER.fullmatch(code.callee(node)):
            yield node, arguments[0], [" ".join(arguments[1:])]
    yield from ((it[0], code.name(it[0]), [""]) for it in code.of_kind["raise"] if it[0].kind != "call")


def _bindings(code: Code) -> Iterator[tuple[Node, str, Node]]:
    for node in code.of_kind["call"]:
        if node.arguments and _SETS_BY_NAME.fullmatch(code.callee(node)):
            parts = 1 if code.value(node.arguments[0]) else 2
            yield node, ".".join(map(code.spelling, node.arguments[:parts])), node[-1][parts]
    for node in (*code.of_kind["assign"], *code.of_kind["pair"]):
        pairs = [(node.target, node.assigned)]
        if node.target.kind in ("pattern_list", "list"):
            pairs = [*zip(node.target.children, node.assigned.children, strict=False)]
        yield from ((node, it.text if it.kind == "name" else code.spelling(it), value) for it, value in pairs)


def _mention(code: Code, node: Node) -> str:
    """A string is in quotes. One that stands alone is a docstring."""
    if node.kind in ("text", "operation") and node.parent.kind not in ("block", "module"):
        return f"'{code.spelling(node)}'"
    return node.kind if node.kind in ("assert", "raise") else code.name(node)


@remembered
def _mentions(code: Code, scope: Node, globs: Globs) -> bool:
    return any(matcher(globs).match(_mention(code, node)) and is_live(code, node) for node in scope.walk())


def _is_inside(code: Code, node: Node, globs: Globs) -> bool:
    """Whether a function, class, call, decorator or condition around the node has one of these names."""
    for above in node.lineage()[1:]:
        name = code.title(above) if above.kind in ("function", "class") else code.name(above)
        decorators = above.children[:-1] if above.kind == "decorated_definition" else []
        heads = (above.condition, above.field("superclasses"), *decorators)
        if matcher(globs).match(name) or any(_mentions(code, head, globs) for head in heads):
            return True
    return False
