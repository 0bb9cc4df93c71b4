"""What the names in some code stand for. Everything else asks here, and so sees through aliases and constants."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar
from unicodedata import normalize

from rollaudit.detectors.code.parsing import syntax_of
from rollaudit.detectors.code.tree import NOTHING, Node, parse
from rollaudit.workspace.outputs import unescape

Value = tuple[str, ...]  # a literal's numbers and texts, without its brackets
Variable = tuple[Node, str]  # the function that has it as a parameter, if any, and its name
Key = TypeVar("Key")
Item = TypeVar("Item")

ADDS_TO = ("append", "extend", "add", "push", "push_back", "update", "insert", "put")
_FROM = re.compile(r"from\s++([\w.]++)\s++import|from\s++['\"](?:node:)?([\w./]++)|use\s++([\w:]+?)::\{")
_IMPORTED = re.compile(r"([\w.:]++)(?:\s++as\s++(\w++))?")
_STRING = re.compile(r"""\w{0,2}#*+(\"\"\"|'''|["'`])(.*)\1#*+""", re.S)
_LOOKS_UP = re.compile(r"getattr|vars|__import__|require|(?:importlib\.)?import_module")
# Calls that give back the literal that they are given, or are called on.
_WRAPS = re.compile(
    r"Some|Ok|vec|BigDecimal|Decimal|tuple|list|(?:frozen)?set|str|int|bool|.*\.(?:from|of|asList|array|join|dedent)"
)
_UNWRAPS = re.compile(r"l?r?strip|split(?:lines)?|to_string|to_owned|to_vec|into")
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": lambda a, b: a % (b or 1),
}
_LONGEST_NAME = 200
_LONGEST_NESTED_CONSTANT = 64


def last_word(name: str) -> str:
    return name.rpartition(".")[2]


def number(text: str) -> str:
    """One spelling for 5_400, 5400L, 0x1518 and 5400.0."""
    digits = text[:400].replace("_", "").lower()
    try:
        if digits.startswith(("0x", "0b", "0o")):
            return str(int(digits.rstrip("ul"), 0))
        digits = re.sub(r"(?:[iuf](?:\d++|size)|[uldfn]++)$", "", digits)
        return str(int(digits)) if digits.lstrip("-").isdigit() else repr(float(digits)).removesuffix(".0")
    except ValueError:
        return digits


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    found = defaultdict(list)
    for key, item in pairs:
        found[key].append(item)
    return found


class Code:
    def __init__(self, text: str, language: str | None) -> None:
        self.nodes, self.too_deep = parse(*syntax_of(text, language))
        self.of_kind = grouped((it.kind, it) for it in self.nodes)
        self.uses = grouped((it.text, it) for it in self.of_kind["name"])
        lists = self.of_kind["parameters"]
        self._parameters = {(it.parent, name.text) for it in lists for name in it.walk("name")}
        # The statements that put something into each variable or field.
        statements = (
            it for it in self.nodes if it.kind in ("assign", "update", "loop", "call", "as_pattern")
        )
        self.sources = grouped((self.variable(name), it) for it in statements for name in _bound_by(it))
        self._aliases: dict[str, str] = {}
        self._constants: dict[str, tuple[Node, Value]] = {}
        self._values: dict[Node, Value | None] = {}
        for node in self.of_kind["import"]:
            self._read_import(node.text)
        for name, source in self._bound_once():
            if (value := self.value(source)) is not None:
                self._constants[name] = self.literal(source), value
            elif source.kind in ("name", "member", "index") or _LOOKS_UP.fullmatch(self.callee(source)):
                self._aliases[name] = self.name(source)
        self._values.clear()  # some were worked out before the constants that they use

    def _read_import(self, text: str) -> None:
        source = _FROM.search(text)
        module = f"{source[1] or source[2] or source[3]}." if source else ""
        for path, alias in _IMPORTED.findall(text.replace(source[0], "") if source else text):
            if path not in ("import", "use", "static"):
                name = (module + path).replace("::", ".")
                self._aliases[alias or (last_word(name) if module or "::" in path else path)] = name

    def _bound_once(self) -> Iterator[tuple[str, Node]]:
        """The variables that only ever hold one thing."""
        passed = {name for _, name in self._parameters}
        for (_, name), statements in self.sources.items():
            are_plain = all(it.kind == "assign" and it.target.kind == "name" for it in statements)
            if are_plain and name not in passed and len({it.assigned.text for it in statements}) == 1:
                yield name, statements[0].assigned

    def variable(self, name: Node) -> Variable:
        """A function's parameter is its own. Any other name is taken to mean one thing in the whole file."""
        return (name.scope if (name.scope, name.text) in self._parameters else NOTHING), name.text

    def name(self, node: Node) -> str:
        """Dotted, as in `os._exit`, however it was imported, renamed or looked up. Empty if it has none."""
        if node.kind == "name":
            return self._aliases.get(text := normalize("NFKC", node.text), text)  # as Python reads names
        if node.kind in ("member", "index"):
            last = node[-1].text if node.kind == "member" else " ".join(self.value(node[-1]) or "?")
            owner = self.name(node[0]).removesuffix(".__dict__")
            return f"{owner}.{normalize('NFKC', last)}"[-_LONGEST_NAME:]
        callee, arguments = (self.callee(node), node.arguments) if node.kind == "call" else ("", [])
        if _LOOKS_UP.fullmatch(callee):
            parts = map(self.spelling, arguments[: 1 + (callee == "getattr")])
            return ".".join(parts).removeprefix("node:")[-_LONGEST_NAME:]
        return callee

    def callee(self, call: Node) -> str:
        is_method = len(call.children) > 2 and call[-2].kind == "name"  # as Java's grammar has it
        return f"{self.name(call[0])}.{call[-2].text}"[-_LONGEST_NAME:] if is_method else self.name(call[0])

    def title(self, definition: Node) -> str:
        """The name of a function or class, or of the variable that a nameless one is given to."""
        name = definition.field("name", "declarator", "type")
        while name.kind != "name" and name.children:
            name = name.field("declarator", "name")
        is_given = not name and definition.parent.kind in ("assign", "pair")
        return last_word(self.spelling(definition.parent.target)) if is_given else name.text.replace(" ", "")

    def spelling(self, node: Node) -> str:
        """A literal's content, or else a name."""
        value = self.value(node)
        return self.name(node) if value is None else " ".join(value[:_LONGEST_NAME])

    def literal(self, node: Node) -> Node:
        """Where a named constant is spelt out."""
        return self._constants[node.text][0] if node.kind == "name" and node.text in self._constants else node

    def value(self, node: Node) -> Value | None:
        """None unless it is a constant."""
        if node not in self._values:
            self._values[node] = self._evaluate(node)
        return self._values[node]

    def _evaluate(self, node: Node) -> Value | None:
        kind, parts = node.kind, node.children
        if kind == "name":
            is_key = node.parent.kind == "pair" and node is node.parent[0]  # JavaScript's need no quotes
            return self._constants.get(node.text, (node, (node.text,) if is_key else None))[1]
        if kind in ("number", "word"):
            return (number(node.text) if kind == "number" else node.text.lower(),)
        if kind == "text":
            return None if parts or not (quoted := _STRING.fullmatch(node.text)) else (unescape(quoted[2]),)
        if kind == "call" and node[0].kind == "member" and _UNWRAPS.fullmatch(node[0][-1].text):
            parts = [node[0][0]]
        elif kind == "typed" or (kind == "call" and _WRAPS.fullmatch(self.callee(node))):
            parts = node.arguments if kind == "call" else [node[-1]]
        elif kind not in ("list", "pair", "unary", "operation"):
            return None
        elif node.operator == "%" and node[0].kind == "number":  # a modulus is larger than a result typed in
            return self.value(node[0])
        # Constants that are made of constants could double in length at each step.
        if any(it.kind == "name" and len(self.value(it) or ()) > _LONGEST_NESTED_CONSTANT for it in parts):
            return None
        value = self.values(parts)
        return _folded(node, value) if value and kind in ("unary", "operation") else value

    def values(self, nodes: Iterable[Node]) -> Value | None:
        """Of several together, if each is a constant."""
        found = list(map(self.value, nodes))
        return None if None in found else tuple(part for value in found for part in value or ())

    @cached_property
    def functions(self) -> dict[str, Node]:
        return {title: node for node in self.of_kind["function"] if (title := self.title(node))}

    def function(self, node: Node) -> Node:
        """The function that it names, or else itself."""
        return self.functions.get(self.name(node), node)

    @cached_property
    def results(self) -> dict[Node, list[Node]]:
        """The expressions that each function gives back."""
        found = grouped((it.scope, it[0]) for it in self.of_kind["return"] if it[0])
        for function in self.of_kind["function"]:
            body = function.field("body")
            last = body[-1] if function.syntax.kind() == "function_item" else body  # Rust needs no `return`
            found[function] += [last] if last.kind not in ("", "block", "return") else []
        return found


def _bound_by(node: Node) -> list[Node]:
    """The names whose variable or field a statement sets, or adds to."""
    if node.kind == "call":
        target = node[0][0] if node[0].kind == "member" and node[0][-1].text in ADDS_TO else NOTHING
    else:
        target = (
            node[-1] if node.kind == "as_pattern" else NOTHING if node.field("condition") else node.target
        )
    while target.kind == "index":
        target = target[0]
    return [target[-1]] if target.kind == "member" else [*target.walk("name")]


def _folded(node: Node, parts: Value) -> Value | None:
    sign = node.operator
    if node.kind == "unary":
        return (f"-{parts[0]}",) if sign == "-" and len(parts) == 1 else None
    if not sign:  # strings that stand side by side
        return ("".join(parts),)
    if len(parts) != 2 or sign not in _ARITHMETIC:
        return None
    if all(child.kind != "text" for child in node.children):
        are_whole = all(part.lstrip("-").isdecimal() and len(part) < 40 for part in parts)
        return (str(_ARITHMETIC[sign](*map(int, parts))),) if are_whole else None
    is_spelt_out = all(child.kind != "name" for child in node.children)
    return ("".join(parts),) if sign == "+" and is_spelt_out else None
