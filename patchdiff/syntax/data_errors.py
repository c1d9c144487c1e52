"""The first error in a JSON, YAML or TOML text, by that format's own parser."""

import json
import re
import tomllib
from typing import NamedTuple

import yaml

from patchdiff.syntax.jsonc import plain_json

# Files whose readers allow comments and trailing commas.
LENIENT_JSON = re.compile(
    r"\.jsonc$|(?:^|/)(?:\.vscode/|\.devcontainer/|\.zed/|(?:[tj]sconfig|appsettings|\.?eslintrc|\.?babelrc|\.?devcontainer"
    r"|deno|tslint|typedoc|turbo|launchSettings|api-extractor|rush)[^/]*$)"
)
# Helm and Jinja templates become YAML only when they are rendered.
TEMPLATE = re.compile(r"\{%|(?<!\$)\{\{-?\s*(?:\.|\$|include |if |range |end\b|template |toYaml )")


class SyntaxFault(NamedTuple):
    line: int
    message: str


def json_errors(path: str, text: str) -> list[SyntaxFault]:
    if LENIENT_JSON.search(path):
        text = plain_json(text)
    try:
        # Numbers stay text, since Python refuses to convert very long ones.
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return [SyntaxFault(error.lineno, error.msg)]
    except RecursionError:
        return [SyntaxFault(1, "it is nested too deeply")]
    return []


def yaml_errors(_path: str, text: str) -> list[SyntaxFault]:
    try:
        # Events alone: tags such as `!Ref` need no constructor, and aliases are never expanded.
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        fault = SyntaxFault(mark.line + 1 if mark else 1, problem or "it holds a character that YAML forbids")
        return [] if TEMPLATE.search(text) else [fault]
    return []


def toml_errors(_path: str, text: str) -> list[SyntaxFault]:
    try:
        tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        message, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return [SyntaxFault(int(line[1]) if line else text.rstrip().count("\n") + 1, message)]
    return []


DATA_ERRORS = {"json": json_errors, "yaml": yaml_errors, "toml": toml_errors}
