"""The facts of a Python file, from one walk over its tree."""

import re

from tree_sitter import Tree

from index.languages.facts import Binding, Facts, Op, encode
from index.languages.python import bindings, conditions, containers, definitions, statements
from index.languages.python.builder import Builder, either
from index.languages.python.expressions import HANDLERS
from index.languages.python.fallback import supplied_names
from index.languages.python.operations import Extra

_CHANGES_EXPORTS = re.compile(rb"\b__all__\.(extend|append|remove)\(")
# All but a look-up that is returned or assigned.
_MAY_WRITE_GLOBALS = re.compile(rb"\bexec\s*\(|(?<!return )(?<!= )\bglobals\s*\(|\bglobals\s*\((?!\)\[)")

# Statements hold expressions, and after a syntax error the reverse, so one table serves both.
HANDLERS.update(bindings.HANDLERS | conditions.HANDLERS | statements.HANDLERS)


def extract(_language: str, tree: Tree, source: bytes) -> Facts:
    builder = Builder(source)
    facts = builder.facts
    definitions.block(builder, definitions.body(builder, facts.definitions[0], tree.root_node))
    _define_attributes(builder)
    for number, values in builder.variables.values():
        variable = facts.definitions[number]
        if added := builder.added.get((variable.parent, variable.name)):
            values = [containers.filled(value, added) for value in values]
        variable.value = either(values)
    if facts.exports is not None and _CHANGES_EXPORTS.search(source):
        facts.extra[Extra.OPEN_EXPORTS] = True
    if Extra.OPEN_MODULE in facts.extra and not _MAY_WRITE_GLOBALS.search(source):
        del facts.extra[Extra.OPEN_MODULE]
    if b"sys.modules[__name__]" in source:
        facts.extra[Extra.OPEN_MODULE] = True
    if "__getattr__" in facts.scopes[0].bindings and (supplied := supplied_names(tree.root_node)) is not None:
        facts.extra[Extra.SUPPLIED] = supplied
    facts.extra[Extra.PASSED] = encode(builder.passed)
    _mark_exported(facts)
    builder.set_columns()
    builder.set_fingerprints()
    return facts


def _define_attributes(builder: Builder) -> None:
    """Done last, since `self.name = ...` defines nothing if the class has a property or method of that name."""
    for owner, name, statement, declared, value in builder.attributes:
        scope, text = builder.facts.definitions[owner].scope, builder.text(name)
        bound = builder.facts.scopes[scope].bindings
        if text in bound and (scope, text) not in builder.variables:
            continue
        number, values = builder.define_variable(name, owner, statement)
        definition = builder.facts.definitions[number]
        if text not in bound:
            # No name in the class's own body reaches it.
            bound[text] = [Binding([Op.DEFINITION, number], len(builder.source) + 1)]
            definition.modifiers.append("instance")
        values.append(value)
        if definition.type is None:
            definition.type = declared


def _mark_exported(facts: Facts) -> None:
    listed = None if Extra.OPEN_EXPORTS in facts.extra else facts.exports
    for definition in facts.definitions[1:]:
        name, parent = definition.name, facts.definitions[definition.parent]
        public = not name.startswith("_") or (name.startswith("__") and name.endswith("__"))
        if parent.kind == "module":
            definition.exported = name in listed if listed is not None else public or name in (facts.exports or ())
        else:
            definition.exported = public and parent.exported and parent.kind == "class"
