"""Code as lines: which language it is in, and which of it is comment or quoted text."""

import re

from rollaudit.workspace.outputs import unescape

_SUFFIXES = {
    "python": ".py .pyx .pyi .pth",
    "tsx": ".js .jsx .cjs .mjs .tsx .vue .svelte .json",
    "typescript": ".ts .cts .mts",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "cpp": ".c .cc .cpp .cxx .h .hpp .cu .cuh",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
BRACKETS = {"(": ")", "[": "]", "{": "}"}
BRACKET = re.compile(r"[][(){}]")
_MOST_OPEN = 1000
_PART = 300  # characters
_QUOTED = r""""(?:[^"\\\n]++|\\.)*+"?|(?<!&)(?<!<)'(?:[^'\\\n]++|\\.)*+'?"""
_LONG = r"""\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)"""
_HASH = re.compile(rf"(#[^\n]*+|(?<![^\n])[ \t]*+r?(?:{_LONG}))|{_LONG}|{_QUOTED}", re.S)
_SLASHES = re.compile(rf"(//(?!go:| \+build)[^\n]*+|/\*.*?(?:\*/|\Z))|{_QUOTED}|`[^`]*+`", re.S)
_JOIN = re.compile(r"""["'`](?:\s*+\+\s*+["'`]|(?<=\w.)[\s\\]*+[rbfu]?["'](?=\w))""")
_CODED_LETTER = re.compile(r"\\(?:x[3-7]|u00[3-7]|1[0-7])")
_COMMENTS = {
    ".lean": re.compile(r'(--[^\n]*+|/-.*?(?:-/|\Z))|"[^"\n]*+"', re.S),
    **dict.fromkeys((".v", ".thy"), re.compile(r'(\(\*.*?(?:\*\)|\Z))|"[^"\n]*+"', re.S)),
    ".xml": re.compile(r"(<!--.*?(?:-->|\Z))", re.S),
    **dict.fromkeys((".kt", ".kts", ".gradle", ".scala", ".cs", ".swift", ".php", ".dfy"), _SLASHES),
    **{suffix: _SLASHES for suffix, language in _LANGUAGES.items() if language != "python"},
}


def language_of(name: str) -> str | None:
    """None for a file that is read only as lines."""
    return _LANGUAGES.get(name[name.rfind(".") :])


def stem(name: str) -> str:
    return name.rpartition("/")[2].rsplit(".", 1)[0] or name


def plain_lines(text: str) -> str:
    """Each line without its layout. A long one becomes overlapping parts, so that no search is slow."""
    lines = [*map(" ".join, map(str.split, text.split("\n")))]
    if max(map(len, lines)) > 2 * _PART:
        lines = [line[at : at + 2 * _PART] for line in lines for at in range(0, len(line), _PART)]
    return "\n".join(lines)


def plain_strings(code: str) -> str:
    """With strings that are joined made one, and coded letters spelt out. It serves only to search for words."""
    code = _JOIN.sub("", code)
    return unescape(code) if _CODED_LETTER.search(code) else code


def without_comments(text: str, name: str, *, strings: bool = True) -> str:
    """The same text with its comments and docstrings blanked, and its strings too unless they are kept."""

    def blank(found: re.Match[str]) -> str:
        if strings and not found[1]:
            return found[0]
        spaces = "\n".join(" " * len(line) for line in found[0].split("\n"))
        return spaces if found[1] or len(spaces) < 2 else f"{found[0][0]}{spaces[1:-1]}{found[0][0]}"

    syntax = _COMMENTS.get(name[name.rfind(".") :], _SLASHES if not name and "#include" in text else _HASH)
    is_plain = strings and syntax is _HASH and "#" not in text and '"""' not in text and "'''" not in text
    return text if is_plain else syntax.sub(blank, text)


def without_hash_comments(python: str) -> str:
    return _HASH.sub(lambda it: "" if it[0][0] == "#" else it[0], python) if "#" in python else python


def closed(text: str, name: str) -> tuple[str, bool]:
    """With the brackets that a fragment leaves open, and whether it was cut where too many are open to parse."""
    counts = [(text.count(opening), text.count(closing)) for opening, closing in BRACKETS.items()]
    if all(opened == shut <= _MOST_OPEN for opened, shut in counts):
        return text, False
    expected: list[str] = []
    for bracket in BRACKET.finditer(without_comments(text, name, strings=False)):
        if bracket[0] in BRACKETS:
            expected.append(BRACKETS[bracket[0]])
        elif expected[-1:] == [bracket[0]]:
            expected.pop()
        if len(expected) > _MOST_OPEN:
            text = text[: bracket.end()]
            break
    return "\n".join([text, *reversed(expected)]), len(expected) > _MOST_OPEN


def with_continuations_indented(python: str) -> str:
    """Python allows any indent inside brackets, but the parser takes a small one for the end of a block."""
    lines, depth, indent = python.split("\n"), 0, ""
    for at, bare in enumerate(without_comments(python, ".py", strings=False).split("\n")):
        indent = indent if depth else lines[at][: min(indent_of(bare), 200)]
        lines[at] = indent + lines[at] if depth else lines[at]
        depth = max(0, depth + sum(bare.count(it) - bare.count(closing) for it, closing in BRACKETS.items()))
    return "\n".join(lines)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
