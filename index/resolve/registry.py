"""The resolver of each language."""

from index.resolve.base import LanguageResolver

RESOLVERS: list[type[LanguageResolver]] = []
