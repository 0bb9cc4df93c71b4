"""The places where some literals select another: branches, switches and tables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rollaudit.detectors.code.model import Code, last_word
from rollaudit.detectors.code.origins import given_out
from rollaudit.detectors.code.tree import Node
from rollaudit.detectors.hardcoding.values import Atoms, atoms

Keys = tuple[Atoms, ...]  # all of them must hold

_COMPARES = re.compile(
    r"(?i).*(?:equals?\w*|cmp|s_?with|prefix|suffix|contains|includes|strstr|close|matches)"
)
_ARE_ZERO_IF_EQUAL = {"==": "cmp", "!": "cmp", "<": "abs"}  # by the sign that tests for that
_MOST_COMBINATIONS = 64  # past this, the longer of two lists of alternatives stands alone


class Selection(NamedTuple):
    node: Node
    keys: Keys
    answer: Atoms | None  # None if it is worked out

    @property
    def group(self) -> Node:
        """Its table or function."""
        return self.node.parent if self.node.kind in ("pair", "list") else self.node.scope

    @property
    def is_row(self) -> bool:
        """It only may be a key and its answer."""
        return self.node.kind in ("list", "call", "assign")

    @property
    def values(self) -> Atoms:
        return sum(self.keys, ())


def atoms_of(code: Code, *nodes: Node) -> Atoms | None:
    value = code.values(nodes) if nodes else None
    return None if value is None else atoms(*(it for it in value if it != "nil"))


def selections(code: Code) -> Iterator[Selection]:
    guards: dict[Node, list[Keys]] = {}  # what holds inside each branch
    for node in code.nodes:
        if node.kind in ("if", "case"):
            own, body = _arm(code, node)
            outer: list[Keys] = next((guards[above] for above in node.lineage() if above in guards), [()])
            guards.update(dict.fromkeys(filter(None, body), options := _both(outer, own)))
            answer = answer_of(code, body)
            yield from (Selection(node, keys, answer) for keys in (options if own != [()] else [()]))
        elif node.kind == "return":
            yield from (Selection(node, keys, ("true",)) for keys in _options(code, node[0]) if keys)
        else:
            for *sides, last in _entries(code, node):
                if len(keys := _keys(code, sides)) == len(sides):
                    yield Selection(node, keys, atoms_of(code, last))


def _arm(code: Code, node: Node) -> tuple[list[Keys], list[Node]]:
    """The alternatives that lead into a branch, and its statements."""
    if node.kind == "case" and node[1].outer.kind() == "case_pattern":  # a tuple with no brackets
        return [_keys(code, node.children[:-1])], [node[-1]]
    if node.kind == "case":
        is_several = node[0].syntax.kind() in ("expression_list", "union_pattern", "or_pattern")
        labels = node[0].children if is_several else [node[0]]
        return [_keys(code, [it]) for it in labels], node.children[1:]
    condition, other = node.condition, node.field("alternative") or node[2]
    options, is_negated = _options(code, condition), condition.operator in ("not", "!", "!=", "!==")
    if any(options) or other.kind in ("", "if") or not is_negated:
        return options, [node.branch]
    # As in `if x != 5: … else: return 7`.
    options = _options(code, condition[0]) if condition.kind == "unary" else [_keys(code, condition.children)]
    return options, [other[-1] if other.kind == "else_clause" else other]


def _both(first: list[Keys], second: list[Keys]) -> list[Keys]:
    if len(first) * len(second) > _MOST_COMBINATIONS:
        return max(second, first[:_MOST_COMBINATIONS], key=len)
    return [one + other for one in first for other in second]


def _options(code: Code, node: Node) -> list[Keys]:
    """The sets of literals for which a condition holds."""
    sign, left, right = node.operator, node[0], node[1]
    if node.kind == "call" and _COMPARES.fullmatch(code.callee(node)):
        return [_keys(code, [left[0], *node.children[:-1], *node.arguments])]
    if sign in ("and", "&&"):
        return _both(_options(code, left), _options(code, right))
    if sign in ("or", "||"):
        return [keys for side in (left, right) for keys in _options(code, side) if keys] or [()]
    if left.kind == "call" and code.callee(left).endswith(_ARE_ZERO_IF_EQUAL.get(sign, ())):
        return [_keys(code, left[-1][0].children if sign == "<" else left.arguments)]
    if sign not in ("==", "===", "in", "let =") or left.operator in ("%", "&", "+", "-", "typeof"):
        return [()]
    if sign == "in" and code.literal(right).kind == "list":
        return [_keys(code, [it]) for it in code.literal(right).children if it.kind != "pair"] or [()]
    is_each = left.kind == right.kind == "list" and len(left.children) == len(right.children)
    return [_keys(code, left.children + right.children if is_each else node.children)]


def _keys(code: Code, sides: list[Node]) -> Keys:
    return tuple(filter(None, (atoms_of(code, it) for it in sides)))


def answer_of(code: Code, body: list[Node]) -> Atoms | None:
    """The literals that some statements print, or else return, or else store."""
    while len(body) == 1 and body[0].kind == "block":
        body = body[0].children
    given = [it for node in body for it in given_out(code, node)]
    given = given or [it[0] for it in body if it.kind == "return"]
    return atoms_of(code, *(given or [it.assigned for it in body if it.kind == "assign"] or body[-1:]))


def _entries(code: Code, node: Node) -> list[list[Node]]:
    """Each as its keys and then its answer."""
    if node.kind == "assign" and node.target.kind == "index":
        return [[node.target[-1], node.assigned]]
    if node.kind == "call" and last_word(code.callee(node)) in ("put", "set", "insert", "entry", "of"):
        return [*map(list, zip(node.arguments[::2], node.arguments[1::2], strict=False))]
    is_row = node.kind == node.parent.kind == "list" and node[1]
    row = [it[-1] if it.kind == "pair" else it for it in node.children] if is_row else []
    return [node.children] if node.kind == "pair" and node[1] else [row] if row else []
