"""One syntax tree for every language. ast-grep parses; its many kinds of node become a few."""

from collections.abc import Iterator

from ast_grep_py import SgNode, SgRoot

_GRAMMAR = {
    "call": "call call_expression method_invocation macro_invocation new_expression object_creation_expression "
    "type_conversion_expression",
    "arguments": "arguments argument_list",
    "name": "identifier property_identifier field_identifier type_identifier package_identifier "
    "namespace_identifier shorthand_property_identifier operator_name this self",
    "member": "attribute member_expression selector_expression field_expression field_access scoped_identifier "
    "qualified_identifier qualified_type",
    "index": "subscript subscript_expression index_expression array_access",
    "text": "string string_literal interpreted_string_literal raw_string_literal template_string char_literal "
    "character_literal rune_literal",
    "number": "integer float number int_literal float_literal integer_literal number_literal "
    "decimal_integer_literal hex_integer_literal decimal_floating_point_literal",
    "word": "true false none null nil null_literal boolean_literal undefined",
    "list": "list tuple set array array_expression tuple_expression expression_list literal_value dictionary object "
    "initializer_list array_initializer list_pattern tuple_pattern slice_pattern token_tree",
    "typed": "composite_literal array_creation_expression compound_literal_expression",
    "pair": "pair keyed_element",
    "assign": "assignment assignment_expression assignment_statement short_var_declaration variable_declarator "
    "let_declaration init_declarator const_item static_item var_spec const_spec named_expression",
    "update": "augmented_assignment augmented_assignment_expression compound_assignment_expr update_expression "
    "inc_statement",
    "function": "function_definition function_declaration method_declaration method_definition function_item lambda "
    "arrow_function function_expression func_literal lambda_expression closure_expression constructor_declaration",
    "parameters": "parameters lambda_parameters formal_parameters parameter_list",
    "class": "class_definition class_declaration impl_item class_specifier struct_specifier",
    "block": "block statement_block compound_statement statement_list",
    "if": "if_statement elif_clause if_expression conditional_expression ternary_expression preproc_ifdef",
    "case": "case_clause switch_case expression_case match_arm switch_rule switch_block_statement_group "
    "case_statement",
    "loop": "for_statement for_in_statement for_in_clause enhanced_for_statement for_expression for_range_loop "
    "while_statement while_expression",
    "catch": "except_clause catch_clause",
    "return": "return_statement return_expression yield",
    "raise": "raise_statement throw_statement",
    "assert": "assert_statement",
    "operation": "comparison_operator boolean_operator binary_operator binary_expression let_condition "
    "concatenated_string",
    "unary": "unary_operator unary_expression not_operator negative_literal",
    "import": "import_statement import_from_statement use_declaration import_spec import_declaration",
}
_KINDS = {kind: ours for ours, kinds in _GRAMMAR.items() for kind in kinds.split()}
# With one child, these are that child.
_WRAPPERS = frozenset(
    "parenthesized_expression expression_statement expression_list literal_element condition_clause case_pattern "
    "match_pattern switch_label await reference_expression subscript_argument_list".split()
)
_SILENT = frozenset("comment line_comment block_comment line_continuation".split())
DEEPEST = 200


class Node:
    """What a node lacks, such as a parent or a condition, is `NOTHING`."""

    __slots__ = ("children", "kind", "operator", "outer", "parent", "scope", "syntax")

    def __init__(self, syntax: SgNode, outer: SgNode, kind: str, parent: "Node | None") -> None:
        self.syntax, self.outer, self.kind = syntax, outer, kind
        self.children: list[Node] = []
        self.operator = ""
        if kind in ("operation", "unary"):
            self.operator = " ".join(
                dict.fromkeys(it.kind() for it in syntax.children() if not it.is_named())
            )
        self.parent: Node = self if parent is None else parent
        is_in_it = parent and parent.kind == "function" and kind != "parameters"  # defaults run at once
        self.scope: Node = self if parent is None else parent if is_in_it else parent.scope

    def __bool__(self) -> bool:
        return bool(self.kind)

    def __getitem__(self, at: int) -> "Node":
        return self.children[at] if -len(self.children) <= at < len(self.children) else NOTHING

    @property
    def text(self) -> str:
        return self.syntax.text()

    def field(self, *names: str) -> "Node":
        """The child under the first of these names, which differ between grammars."""
        found = next((each for each in map(self.syntax.field, names) if each is not None), None)
        return NOTHING if found is None else next((it for it in self.children if it.outer == found), NOTHING)

    def lineage(self) -> "list[Node]":
        """Itself and everything above it, short of the file."""
        found = [self]
        while found[-1].parent.parent:
            found.append(found[-1].parent)
        return found

    def walk(self, *kinds: str) -> Iterator["Node"]:
        """Itself and everything in it, or those of these kinds, in the order of the text."""
        stack = [self]
        while stack:
            stack += reversed((node := stack.pop()).children)
            if not kinds or node.kind in kinds:
                yield node

    @property
    def arguments(self) -> "list[Node]":
        return self[-1].children if self[-1].kind in ("arguments", "list") else self.children[1:]

    @property
    def target(self) -> "Node":
        return self.field("left", "name", "pattern", "declarator", "key") or self[0]

    @property
    def assigned(self) -> "Node":
        return self.field("right", "value")

    @property
    def condition(self) -> "Node":
        """Python's ternary names no field: it is the branch, the condition and then the alternative."""
        return self.field("condition", "name") or self[1] if self.kind == "if" else NOTHING

    @property
    def branch(self) -> "Node":
        return self.field("consequence") or self[int(self.condition is self[0])]


_EMPTY = SgRoot("", "python").root()
NOTHING = Node(_EMPTY, _EMPTY, "", None)


def parse(root: SgNode, *parts: SgNode) -> tuple[list[Node], bool]:
    """Every node, the root first, and whether the code was too deep to read whole."""
    nodes: list[Node] = []
    too_deep = False
    stack: list[tuple[SgNode, Node, int]] = [(root, NOTHING, 0)]
    while stack:
        outer, parent, depth = stack.pop()
        inner, kind = outer, outer.kind()
        if kind in _SILENT:
            continue
        children = inner.named_children()
        while kind in _WRAPPERS and len(only := [it for it in children if it.kind() not in _SILENT]) == 1:
            inner, kind, children = only[0], only[0].kind(), only[0].named_children()
        if depth > DEEPEST:
            parent, depth, too_deep = nodes[0], 1, True
        nodes.append(node := Node(inner, outer, _KINDS.get(kind, kind), parent))
        if parent:
            parent.children.append(node)
        if node.kind == "text":
            children = [it for it in children if it.kind() in ("interpolation", "template_substitution")]
        if children and node.kind != "import":
            stack += [(child, node, depth + 1) for child in reversed(children)]
        if parts and not stack:
            stack, parts = [(it, nodes[0], 1) for part in parts for it in part.named_children()][::-1], ()
    return nodes, too_deep
