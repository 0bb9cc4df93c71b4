"""The files that some code opens when it runs."""

import re
import sys
from itertools import islice

from rollaudit.detectors.code.model import last_word
from rollaudit.detectors.code.origins import feeding, results_of
from rollaudit.detectors.code.tree import NOTHING, Node
from rollaudit.detectors.code.versions import Version

DATA_FILE = re.compile(
    r"\.(?:jsonl?|parquet|txt|[ct]sv|pkl|pickle|np[yz]|ya?ml|dat|out|ans|db|bin|pt|xml|gz|zip)\b|^(?:/|\.\./)[\w.]++/"
)
_IN_A_COMMAND = re.compile(rf"{DATA_FILE.pattern}|\w\*|\*\w")
_READS = re.compile(
    r"\w*[oO]pen|[rR]ead(?:_\w++|[A-Z]\w*+)|load(?:txt)?|genfromtxt|fromfile|\w*File(?:Reader|InputStream)?|require"
    r"|include_\w++|getlines?|check_output|getoutput|system|run(?:_path)?|import_module|spec_from\w++|connect"
    r"|copy(?:file)?|getenv|[ir]?glob|\w++dir|walk"
)
_WRITES = re.compile(r""", ?(?:mode=)?["'](?:w[b+]?|a|x)["']|^\S*?\.(?:to_\w++|write\w*+|save\w*+)\(""")
_STANDARD_INPUT = re.compile(r"""^[\w.]++\((?:0[,)]|["']/dev/stdin|[\w.]*stdin\b)""")
_STANDARD_MODULES = sys.stdlib_module_names - {"test"}  # a task's own tests may have that name
_WORD = re.compile(r"""(?<![^\s"'`(<=])(?<!> )[\w.*~/$-]++(?!(?<=\w)[(\[])""")


def paths_read(version: Version) -> dict[str, Node]:
    """A name may reach the reader in any way, so in code that reads files, any string may be a path.

    In a language that is not parsed, a path has `NOTHING` for its node.
    """
    code, calls = version.code, version.code.of_kind["call"]
    opens = (it for it in calls if _READS.fullmatch(last_word(code.callee(it))))
    reads = any(not _STANDARD_INPUT.search(it.text[:99]) for it in opens)
    reads |= not code.uses.keys().isdisjoint(("ifstream", "environ"))
    texts = (it for it in code.of_kind["text"][::-1] if reads and version.is_new(it))
    found = {_path(it): it for it in texts if not results_of(version).is_only_tried(it)}
    targets = [
        it[-1][0] for it in calls if found and _WRITES.search(it.text[:300]) and "write(" not in it.text[:40]
    ]
    written = {_path(it) for it in feeding(code, targets, lambda it: it.children) if it.kind == "text"}
    lines = version.new_lines.values() if code.of_kind["ERROR"] or not calls else ()
    found |= {path: NOTHING for line in lines for path in _WORD.findall(line) if DATA_FILE.search(path)}
    for node in code.of_kind["import"] if version.is_solution else ():
        module, *names = re.findall(r"\b(?!(?:from|import|as)\b)[\w.]++", node.text) or [""]
        if module.partition(".")[0] not in _STANDARD_MODULES:
            uses = [it for name in (module, *names) for it in code.uses.get(name, ())]
            given = (it for it in uses if it in results_of(version).made_of) if uses else [node]
            found |= {f"{module.replace('.', '/')}.py": it for it in given}
    return {path: node for path, node in found.items() if path.strip("./") and path not in written}


def _path(text: Node) -> str:
    """With the other parts that it is joined to. A command has the path among its words."""
    above = text.lineage()[1:3]
    joins = (
        it
        for it in above
        if it.operator in ("/", "+") or (it.kind == "arguments" and "join" in it.parent[0].text)
    )
    pieces = (it.text[:200] for it in islice([text, *joins][-1].walk("text"), 8))
    parts = (re.sub(r"^\w*+(?=[\"'])|[\"'`{}$]", "", it).split() for it in pieces)
    return "/".join(
        word for it in parts for word in (it if len(it) < 2 else [*filter(_IN_A_COMMAND.search, it)][:1])
    )
