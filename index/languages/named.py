"""Definitions and names, for the languages whose references are matched by name alone.

The definitions are the scopes that edits address. The rest comes from `queries/LANGUAGE.scm`, with these captures:

    @name, @type              every identifier, or one that names a type
    @callee, @arguments       a call; as for the next three, the last identifier of the node is the name
    @inherit, @decorator      a base type; an annotation or attribute
    @local                    where a parameter or local variable gets its name
    @import                   the path of an import
    @parameter, @attribute    a whole parameter; the name of a field that has no declaration of its own
    @string                   a name in a literal
    @ignored                  a node whose identifiers refer to nothing
"""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from importlib import resources

from tree_sitter import Node, Query, QueryCursor, Tree

from index.languages.facts import CLASS_KINDS, FUNCTION_KINDS, Arguments, Expression, Import, Op, Parameter
from index.languages.walker import Place, Walker, parts
from patchdiff.syntax.grammars import grammar, nodes_of
from patchdiff.syntax.scopes import RULES
from patchdiff.syntax.scopes.rules import Definition as Found

LANGUAGES = ("rust", "java", "c", "cpp", "csharp", "ruby", "php", "kotlin")
# The receiver of a name that follows `.`, `->` or `::`: [QUALIFIER, the identifier before that, or ""].
QUALIFIER = "qualifier"
KINDS = {
    "constructor": "function",
    "declaration": "function",
    "macro": "function",
    "field": "variable",
    "constant": "variable",
    "variant": "variable",
    "object": "class",
    "module": "namespace",
}
ROLES = {"callee": "call", "inherit": "inherit", "decorator": "decorator", "type": "type"}
BEFORE_A_MEMBER = re.compile(rb"(?:\b(\w+)\s*)?(?:(?<!\.)[?&]?\.|\??->|::)\s*\Z")
AFTER_A_WRITE = re.compile(rb"\s*(?:[-+*/|&]|\|\||\?\?)?=[^=>~]")
MODIFIER = re.compile(r"\b(pub|public|private|protected|internal|static|abstract|async|override|virtual)\b")
TEST_MARKS = {"test", "Test", "ParameterizedTest", "Fact", "Theory", "TestMethod", "TestCase", "rstest"}
SPREAD = re.compile(r"\*(?!\*)|\.\.\.")
KEYWORD = re.compile(r"(\w+)\s*(?::(?!:)|=(?![=>]))")
LONGEST_NAME = 200


@cache
def _query(language: str) -> Query:
    return Query(grammar(language), resources.files(__package__).joinpath(f"queries/{language}.scm").read_text())


class NamedWalker(Walker):
    """Queries do the walking here, so no depth of nesting costs recursion."""

    def __init__(self, language: str, tree: Tree, source: bytes) -> None:
        super().__init__(language, tree, source)
        self.language = language
        self.captured: dict[str, list[Node]] = defaultdict(list)
        self.arguments: dict[int, Node] = {}
        for _, match in QueryCursor(_query(language)).matches(self.root):
            for capture, nodes in match.items():
                self.captured[capture] += nodes
            if match.get("arguments"):
                self.arguments[match["callee"][0].id] = match["arguments"][0]
        for nodes in self.captured.values():
            nodes.sort(key=lambda node: node.start_byte)
        # Where each stretch of the file starts, with the innermost definition around it.
        self.stretches = [(0, 0)]
        self.defined_at: set[int] = set()

    def visit(self, node: Node | None, at: Place) -> Expression:
        self.definitions()
        for name in self.captured["attribute"]:
            within = self.within(name.start_byte)
            owner = self.facts.definitions[within].parent if self.kind(within) in FUNCTION_KINDS else within
            self.define(name, "attribute", name, owner, called=self.text(name).lstrip(":"))
            self.defined_at.add(name.start_byte)
        self.references()
        return None

    def kind(self, number: int) -> str:
        return self.facts.definitions[number].kind

    def within(self, offset: int) -> int:
        return self.stretches[bisect_left(self.stretches, offset + 1, key=lambda stretch: stretch[0]) - 1][1]

    def definitions(self) -> None:
        rules = RULES[self.language]
        nodes = nodes_of(self.language, self.root, frozenset({*rules.kinds, *rules.decorators}))
        self.marks = {node.end_byte: node for node in nodes if node.type in rules.decorators}
        # Each open definition: where it ends, its number, and for Rust's `impl` the type's name.
        open_ones = [(len(self.source) + 1, 0, "")]
        types: dict[str, int] = {}
        for node in [*(node for node in nodes if node.type in rules.kinds), None]:
            while len(open_ones) > 1 and (node is None or open_ones[-1][0] <= node.start_byte):
                self.stretches.append((open_ones.pop()[0], open_ones[-1][1]))
            found = rules.read(node, rules.kinds[node.type]) if node else None
            _, parent, owner = open_ones[-1]
            is_local = found and found.kind in ("variable", "constant", "declaration")
            if not found or (is_local and self.kind(parent) in FUNCTION_KINDS):
                continue
            if found.kind == "impl":
                number = types.get(found.names[0], parent)
                owner = found.names[0] if number == parent else ""
            else:
                number, owner = self.add(found, parent, owner), ""
                types |= {found.names[-1]: number} if self.kind(number) in CLASS_KINDS else {}
            self.stretches.append((max(self.start_of(found), self.stretches[-1][0]), number))
            open_ones.append((found.node.end_byte, number, owner))

    def start_of(self, found: Found) -> int:
        """With the attributes that stand before it as its siblings."""
        start = (found.outer or found.node).start_byte
        while mark := self.marks.get(
            start - (len(gap := self.source[max(start - 200, 0) : start]) - len(gap.rstrip()))
        ):
            start = mark.start_byte
        return start

    def add(self, found: Found, parent: int, owner: str) -> int:
        whole, name = found.outer or found.node, found.name
        while inner := name.child_by_field_name("name"):
            name = inner
        chain = [*filter(None, [owner]), *found.names]
        is_member = len(chain) > 1 or self.kind(parent) in CLASS_KINDS
        kind = "trait" if (self.language, found.kind) == ("ruby", "module") else KINDS.get(found.kind, found.kind)
        kind = {"function": "method", "variable": "attribute"}.get(kind, kind) if is_member else kind
        number = self.define(name, kind, whole, parent, called=".".join(chain)[-LONGEST_NAME:])
        definition = self.facts.definitions[number]
        definition.name = chain[-1][-LONGEST_NAME:]
        self.defined_at.add(name.start_byte)
        start, end = self.start_of(found), found.body.start if found.body else whole.end_byte
        marks = self.between("decorator", start, name.start_byte)
        definition.decorators = [self.text(mark) for mark in marks]
        head = re.sub(r"^(?:(?:@[\w.]+(?:\(.*?\))?|#?\[.*?\]) ?)+(?!interface)", "", self.brief(whole.start_byte, end))
        definition.signature = head.rstrip(" {=;,")
        if start < whole.start_byte:
            definition.start_line -= self.source.count(b"\n", start, whole.start_byte)
            definition.fingerprint = self.fingerprint(start, whole.end_byte)
            definition.docstring = self.comment_before(start)
        words = definition.modifiers = MODIFIER.findall(head.partition("(")[0])
        words += [found.kind] if found.kind in ("constructor", "declaration", "macro") else []
        is_contract = self.kind(parent) in ("interface", "trait") and self.language != "ruby"
        definition.abstract = "abstract" in words or (is_contract and kind == "method" and not found.body)
        definition.exported = self.is_exported(words, parent, is_contract)
        if kind in FUNCTION_KINDS:
            definition.parameters = self.parameters(name.end_byte, end)
            by_name = self.language in ("ruby", "php") and is_member and definition.name.startswith("test")
            is_test = by_name or any(re.split(r"\W", mark)[-1] in TEST_MARKS for mark in definition.decorators)
            words += ["test"] if is_test else []
        return number

    def is_exported(self, words: list[str], parent: int, is_contract: bool) -> bool:
        if not self.facts.definitions[parent].exported or self.kind(parent) in FUNCTION_KINDS:
            return False
        if self.language in ("rust", "java", "csharp"):
            is_open = is_contract or self.kind(parent) == "enum" or (not words and self.kind(-1) == "namespace")
            return is_open or not {"pub", "public", "protected"}.isdisjoint(words)
        is_file_static = self.language in ("c", "cpp") and "static" in words and self.kind(parent) not in CLASS_KINDS
        return not is_file_static and {"private", "internal"}.isdisjoint(words)

    def between(self, capture: str, start: int, end: int) -> list[Node]:
        nodes = self.captured[capture]
        first, last = (bisect_left(nodes, offset, key=lambda node: node.start_byte) for offset in (start, end))
        return nodes[first:last]

    def parameters(self, start: int, end: int) -> list[Parameter]:
        parameters = []
        for node in self.between("parameter", start, end):
            text = self.brief(node.start_byte, node.end_byte)
            if node.start_byte < start or text == "void" or node.type == "block_parameter":
                continue
            start = node.end_byte
            declared, _, default = text.partition("=")
            lead = self.source[max(node.start_byte - 40, 0) : node.start_byte].rpartition(b",")[2].rpartition(b"(")[2]
            own = self.between("local", node.start_byte, node.end_byte)
            names = re.findall(r"\w+", self.text(own[0]) if own else declared) or ["..."]
            is_rest = "..." in declared or node.type == "splat_parameter" or b"vararg" in lead or b"params" in lead
            kind = {"hash_splat_parameter": "keywords", "keyword_parameter": "keyword"}.get(node.type, "either")
            is_optional = node.child_by_field_name("value") or self.source[start : start + 8].lstrip().startswith(b"=")
            given = default.strip() or ("" if is_optional else None)
            parameters.append(Parameter(names[-1], "rest" if is_rest else kind, given))
        return parameters

    def last_name(self, node: Node) -> Node | None:
        """The `m` of `a.b::m<T>`."""
        while node.named_child_count:
            inner = [part for part in parts(node) if "argument" not in part.type]
            named = next(filter(None, map(node.child_by_field_name, ("name", "field", "function"))), None)
            if not (named or inner) or node.type in ("call_expression", "invocation_expression", "call"):
                return None
            node = named or inner[-1]
        return node

    def references(self) -> None:
        roles: dict[int, tuple[str, Node]] = {}
        for capture in ("type", "callee", "decorator", "inherit"):
            for node in self.captured[capture]:
                if name := self.last_name(node):
                    roles[name.start_byte] = (ROLES[capture], node)
        for node in self.captured["import"]:
            self.facts.imports.append(Import(self.text(node).strip("\"'<>"), "", "", node.start_point[0] + 1))
            roles |= {
                name.start_byte: ("import", node) for name in self.between("name", node.start_byte, node.end_byte)
            }
        locals_ = {(self.within(n.start_byte), self.text(self.last_name(n))) for n in self.captured["local"]}
        locals_ -= {(found.parent, found.name) for found in self.facts.definitions}
        skipped = set(self.defined_at)
        for node in self.captured["ignored"]:
            skipped.update(name.start_byte for name in self.between("name", node.start_byte, node.end_byte))
        names = {
            n.start_byte: n
            for n in self.captured["name"] + self.captured["type"]
            if "identifier" in n.type or n.type in ("name", "constant")
        }
        for offset, name in sorted(names.items()):
            if offset not in skipped and not name.named_child_count and not name.is_missing:
                self.name(name, *roles.get(offset, ("read", name)), locals_)
        for literal in self.captured["string"]:
            if literal.start_byte not in skipped:
                at = Place(within=self.within(literal.start_byte))
                reference = self.facts.references[self.refer(literal, "string", at, [Op.UNKNOWN])]
                reference.name, reference.column = reference.name[1:], reference.column + 1

    def name(self, node: Node, kind: str, holder: Node, locals_: set[tuple[int, str]]) -> None:
        within = self.within(node.start_byte)
        lead = self.source[max(node.start_byte - 60, 0) : node.start_byte]
        member = (
            BEFORE_A_MEMBER.search(lead) if lead.rstrip().endswith((b".", b">", b"::")) and kind != "type" else None
        )
        around = (within, self.facts.definitions[within].parent)
        if not member and kind in ("read", "type") and any((at, self.text(node)) in locals_ for at in around):
            return
        if kind == "read" and AFTER_A_WRITE.match(self.source, node.end_byte):
            kind = "write"
        receiver: Expression = [QUALIFIER, (member[1] or b"").decode()] if member else None
        listed = self.arguments.get(holder.id) if kind == "call" else None
        number = self.refer(node, kind, Place(within=within), receiver, listed and self.shape(listed))
        if kind == "inherit":
            self.facts.definitions[within].bases.append(number)

    def shape(self, listed: Node) -> Arguments:
        given = [
            self.source[p.start_byte : min(p.end_byte, p.start_byte + 60)].decode(errors="replace")
            for p in parts(listed)
            if p.type != "block_argument"
        ]
        if self.language in ("c", "cpp", "rust", "java"):
            return Arguments(len(given))
        keywords = tuple(found[1] for text in given if (found := KEYWORD.match(text)))
        stars, double = (sum(bool(re.match(mark, text)) for text in given) for mark in (SPREAD, r"\*\*"))
        return Arguments(len(given) - len(keywords) - stars - double, keywords, stars > 0, double > 0)
