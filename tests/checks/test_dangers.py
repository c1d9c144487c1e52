import base64
import hashlib
import json

import pytest

from patchdiff.credentials import redacted
from review.policy import Policy
from review.policy.patterns import matching_pattern
from tests.support.checking import Moved, table

# Made up here, so that the repository holds nothing that looks like a credential.
NOISE = base64.b64encode(hashlib.sha512(b"made up").digest()).decode().replace("+", "a").replace("/", "b")
TOKEN, AWS = "ghp" + "_" + NOISE[:36], "AK" + "IA" + NOISE[:16].upper()
HEAD = "-----BEGIN " + "PRIVATE KEY-----"
KEY = f"{HEAD}\n{NOISE[:64]}\n{HEAD.replace('BEGIN', 'END')}\n"
BASE = """
--- farm/__init__.py
--- farm/soil.py
def dig(depth, tool="spade"):
    return depth


def _rake(depth):
    return depth
--- farm/web.py
from farm.soil import dig
dig(1)
--- farm/old.py
x = 1
--- README.md
See farm/old.py
--- web/a.ts
import './setup'
export function sow(seed: string) {}
--- web/setup.ts
globalThis.x = 1
--- go.mod
module farm
--- field/field.go
package field

func Plough(depth int) int { return depth }
"""
SOIL = "farm/soil.py"

test_secrets = table(
    "secrets",
    BASE,
    {
        "token": ({"a.py": f"x = 1\nt = '{TOKEN}'\n"}, "secret block a.py:2"),
        "in a test": ({"tests/test_a.py": f"t = '{AWS}'\n"}, "secret block"),
        "own pragma": ({"a.go": f'var t = "{AWS}" // pragma: allowlist secret\n'}, "secret block"),
        "password": ({"a.ts": f"const dbPassword: string = '{NOISE[:18]}'\n"}, "secret block"),
        "in yaml": ({"a.yml": f"api_key: {NOISE[:30]}\n"}, "secret block"),
        "in a URL": ({"a.py": f"u = 'postgres://app:{NOISE[:14]}@db/app'\n"}, "secret block"),
        "private key": ({"a.txt": KEY}, "secret block"),
        "a test's key": ({"tests/a.txt": KEY}, "secret confirm"),
        "its header alone": ({"a.py": f"HEAD = '{HEAD}'\n"}, ""),
        "from outside": ({"a.py": "password = os.environ['DB_PASSWORD_2']\ntoken = read_the_token_from_v2\n"}, ""),
        "names": ({"a.py": "password = 'pbkdf2_sha256'\nTOKEN = 'X-Auth-Token'\nsecret = 'change-me-123'\n"}, ""),
        "a hash": ({"a.py": f"digest = '{hashlib.sha256().hexdigest()}'\n"}, ""),
        "a test's password": ({"tests/test_a.py": f"password = '{NOISE[:18]}'\n"}, ""),
        "was there": ({"a.py": ("t =", "u =")}, "", {"base": {"a.py": f"t = '{TOKEN}'\n"}}),
        "exempt": ({"a.py": f"t = '{TOKEN}'\n"}, "", {"policy": {"secret_exempt_paths": ["a.py"]}}),
        "protected since": ({"Dockerfile": "FROM x\n"}, "path_protected block"),
    },
)


def test_redaction_keeps_every_line_and_column():
    text = f"é = '{TOKEN}'  # {AWS}\n{KEY}password = '{NOISE[:18]}'\n"
    hidden = redacted(text)
    assert list(map(len, hidden.split("\n"))) == list(map(len, text.split("\n")))
    assert NOISE[4:12].lower() not in hidden.lower() and "password = '" in hidden


@pytest.mark.parametrize(
    ("paths", "is_protected"),
    [
        (".env api/.env.local .ENV certs/a.pem config/secrets.yml secrets/db.txt .github/workflows/ci.yml", True),
        (".gitlab-ci.yml Dockerfile api/Dockerfile.dev docker-compose.prod.yml .github/actions/a/index.js", True),
        ("secrets.py .env.example app/secrets/store.py dockerfile.go env.py docs/Dockerfile.md keys.ts", False),
        (".github/CODEOWNERS tests/test_secrets.py monkey environment.yml .env.sample", False),
    ],
)
def test_protected_paths(paths, is_protected):
    assert [p for p in paths.split() if bool(matching_pattern(Policy().protected_paths, p)) != is_protected] == []


MANY = {"base": {f"d/f{n}.txt": str(n) for n in range(10)}}
test_deletions = table(
    "deletions",
    BASE,
    {
        "imported": ({SOIL: None}, "file_deleted block ~ farm/web.py:1"),
        "imported for effect": ({"web/setup.ts": None}, "file_deleted block ~ web/a.ts:1"),
        "import removed too": ({SOIL: None, "farm/web.py": "x = 1\n"}, "file_deleted confirm"),
        "only mentioned": ({"farm/old.py": None}, "file_deleted confirm ~ README.md:1"),
        "not by a lock file": (
            {"farm/old.py": None},
            "file_deleted confirm ~ 1 line with `old`",
            {"base": {"uv.lock": 'name = "old"\n'}},
        ),
        "became a package": ({SOIL: None, "farm/soil/__init__.py": "def dig(d): ...\n"}, "file_deleted confirm"),
        "used in its package": (
            {"field/field.go": None},
            "file_deleted block ~ field/b.go:2",
            {"base": {"field/b.go": "package field\nvar x = Plough(1)\n"}},
        ),
        "in bulk": (dict.fromkeys(MANY["base"]), "bulk_delete confirm", MANY),
        "bulk rename": ({f"e{path}": Moved(path) for path in MANY["base"]}, "bulk_rename confirm", MANY),
        "one rename": ({"farm/new.py": Moved("farm/old.py")}, ""),
    },
)


def npm(version="1", **packages):
    locked = {f"node_modules/{name}": {"version": number} for name, number in packages.items()}
    return json.dumps({"version": version, "packages": {"": {"version": version}, **locked}})


NPM = {"base": {"package.json": '{"dependencies": {"a": "1"}}', "package-lock.json": npm(a="1", b="1")}}
BUMP = {"package.json": ('"1"', '"2"')}
DEPENDENCY = "dependency_change confirm"
test_dependencies = table(
    "dependencies",
    BASE,
    {
        "no lock": (BUMP, f"{DEPENDENCY} ~ package-lock.json, is not updated", NPM),
        "named": (BUMP, f"{DEPENDENCY} ~ now asks for `dependencies/a 2`.", NPM),
        "moves more": (BUMP | {"package-lock.json": npm(a="2", b="3")}, f"{DEPENDENCY} ~ also moves 1 package", NPM),
        "with logic": ({"requirements.txt": "a==1\n", SOIL: ("return depth", "return 1")}, f"{DEPENDENCY} ~ Logic"),
        "other source": ({"package-lock.json": ('"1"}}}', '"1", "resolved": "x"}}}')}, f"{DEPENDENCY} ~ ~b 1", NPM),
        "go": ({"go.mod": "module farm\nrequire a.test/b v1.0.0\n"}, f"{DEPENDENCY} ~ +a.test/b v1.0.0"),
        "own version": ({"package-lock.json": npm("2", a="1", b="1")}, "", NPM),
        "other setting": ({"pyproject.toml": "[tool.ruff]\nline-length = 1\n"}, ""),
    },
)

PUBLIC, REQUIRED = "public_signature confirm", {SOIL: ("depth, ", "depth, width, ")}
APPLICATION = {"app.py": "def reap():\n    return 1\n", "run.py": "import app\n\napp.reap()\n"}
LIBRARY = {"setup.py": "setup()\n"}
RENAMED = dict.fromkeys(APPLICATION, ("reap", "mow"))
test_public_signatures = table(
    "interfaces",
    BASE,
    {
        "required": (REQUIRED, f"{PUBLIC} {SOIL}:1"),
        "with a note": (REQUIRED, "public_signature note", {"plan": {"migration_note": "Pass a width."}}),
        "strict": (REQUIRED, "public_signature block", {"policy": {"public_signature": "block"}}),
        "optional": ({SOIL: ('"spade"', '"spade", wet=False')}, ""),
        "annotated": ({SOIL: ("depth,", "depth: int,")}, ""),
        "keyword renamed": ({SOIL: ("tool", "with_")}, PUBLIC),
        "private": ({SOIL: ("_rake(depth", "_rake(depth, width")}, ""),
        "renamed": ({SOIL: ("def dig", "def delve")}, f"{PUBLIC} ~ is renamed to `delve`", {"base": LIBRARY}),
        "renamed in an application": (RENAMED, "public_signature note", {"base": APPLICATION}),
        "renamed in a library": (RENAMED, PUBLIC, {"base": APPLICATION | LIBRARY}),
        "renamed, with no user in sight": (
            {"app.py": RENAMED["app.py"]},
            PUBLIC,
            {"base": {"app.py": APPLICATION["app.py"]}},
        ),
        "renamed, with other parameters": (RENAMED | {"app.py": ("reap()", "mow(n)")}, PUBLIC, {"base": APPLICATION}),
        "removed": ({"app.py": "x = 1\n"}, f"{PUBLIC} ~ is removed", {"base": APPLICATION}),
        "moved, and imported back": ({SOIL: "from farm.b import dig\n", "farm/b.py": "def dig(depth): ...\n"}, ""),
        "typescript": ({"web/a.ts": ("string", "string, n: number")}, PUBLIC),
        "typescript, optional": ({"web/a.ts": ("seed: string", "grain: string, n?: number")}, ""),
        "go": ({"field/field.go": (") int", ") (int, error)")}, PUBLIC),
        "go, renamed parameter": ({"field/field.go": ("(depth", "(d")}, ""),
    },
)

RUNNER, MADE = "test_infrastructure confirm", {"base": {"a.go": "// Code generated by x. DO NOT EDIT.\npackage a\n"}}
GENERATOR = {"policy": {"generators": [{"sources": ["*.x"], "command": "x", "outputs": ["a.go"]}]}}
test_infrastructure = table(
    "infrastructure",
    BASE,
    {
        "conftest": ({"tests/conftest.py": "collect_ignore = ['a']\n"}, RUNNER),
        "pytest's settings": ({"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k a'\n"}, RUNNER),
        "other settings": ({"pyproject.toml": "[project]\nname = 'a'\n"}, ""),
        "test script": ({"package.json": '{"scripts": {"test": "true"}}'}, RUNNER),
        "other script": ({"package.json": '{"scripts": {"build": "tsc"}}'}, ""),
        "TestMain": ({"field/a_test.go": "package field\nfunc TestMain(m *testing.M) {}\n"}, RUNNER),
        "generated": ({"a.go": ("package a", "package b")}, "generated_edited confirm", MADE),
        "has a generator": ({"a.go": ("package a", "package b")}, "", MADE | GENERATOR),
    },
)

DROPS, PYTHON, SQL = "destructive_migration confirm", "app/migrations/0002_a.py", "migrations/2_a.sql"
test_migrations = table(
    "schema",
    BASE,
    {
        "django": ({PYTHON: "operations = [migrations.RemoveField('a', 'b')]\n"}, DROPS),
        "django, expand": ({PYTHON: "operations = [migrations.AddField('a', 'b')]\n"}, ""),
        "reverse sql": ({PYTHON: "x = RunSQL('CREATE TABLE a ()', 'DROP TABLE a')\n"}, ""),
        "backfill": ({PYTHON: "x = migrations.RunPython(fill)\n"}, "backfill note"),
        "alembic": ({PYTHON: "def upgrade():\n    op.drop_column('a', 'b')\n"}, DROPS),
        "alembic, down": ({PYTHON: "def downgrade():\n    op.drop_column('a', 'b')\n"}, ""),
        "knex": ({"migrations/2.js": "exports.up = (k) => k.schema.dropTable('a')\n"}, DROPS),
        "knex, down": ({"migrations/2.js": "exports.down = (k) => k.schema.dropTable('a')\n"}, ""),
        "sql": ({SQL: "ALTER TABLE a\n  DROP COLUMN b;\n"}, f"{DROPS} {SQL}:2"),
        "sql, harmless": (
            {SQL: "-- DROP TABLE a\nALTER TABLE a DROP CONSTRAINT b;\n-- +goose Down\nDROP TABLE a;"},
            "",
        ),
    },
)

CONTRACT = "[[tool.importlinter.contracts]]\nname = 'Down'\ntype = 'layers'\nlayers = ['farm.web', 'farm.soil']\n"
LINTED, UPWARDS = {"base": {"pyproject.toml": CONTRACT}}, {SOIL: ("def", "from farm import web\ndef")}
test_layers = table(
    "layers",
    BASE,
    {
        "upwards": (UPWARDS, f"layer_violation confirm {SOIL}:1", LINTED),
        "contract lifted too": (UPWARDS | {"pyproject.toml": ""}, "layer_violation confirm", LINTED),
        "downwards": ({"farm/web.py": ("import dig", "import dig, _rake")}, "", LINTED),
        "none declared": (UPWARDS, ""),
        "by policy": (
            {"web/setup.ts": "import { sow } from './a'\n"},
            "layer_violation confirm",
            {"policy": {"layers": ["web/a.ts", "web/setup.ts"]}},
        ),
    },
)
