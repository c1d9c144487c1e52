"""The resolver of each language."""

from index.resolve.base import LanguageResolver
from index.resolve.golang.resolver import GoResolver
from index.resolve.named import NAMED_RESOLVERS
from index.resolve.python.resolver import PythonResolver
from index.resolve.typescript.resolver import TypeScriptResolver

RESOLVERS: list[type[LanguageResolver]] = [
    PythonResolver,
    TypeScriptResolver,
    GoResolver,
    *NAMED_RESOLVERS,
]
