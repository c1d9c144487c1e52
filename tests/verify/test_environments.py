"""What policy gives a run, and the separate environment for changed dependencies."""

import functools
import http.server
import threading
import zipfile

import pytest

from patchdiff.ledger.blobs import store_blobs
from patchdiff.ledger.snapshots import EMPTY, Entry, derive
from review.verify.manifests import altered_manifests
from tests.support.api import codes, create, match
from tests.support.checkouts import write
from tests.verify.tools import finding, layers

DJANGO = {
    "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line as run\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nrun(sys.argv)\n",
    "settings.py": "import dj_database_url\nDATABASES = {'default': dj_database_url.config()}\n"
    "INSTALLED_APPS = ['shop']\nDEFAULT_AUTO_FIELD = 'django.db.models.AutoField'\n",
    "shop/__init__.py": "",
    "shop/models.py": "from django.db import models\nclass Item(models.Model):\n"
    "    name = models.CharField(max_length=9)\n",
    "shop/tests.py": "from django.test import TestCase\nfrom shop.models import Item\nclass Items(TestCase):\n"
    "    def test_name(self):\n        Item.objects.create(name='teapot')\n",
}


def test_a_django_project_gets_a_postgresql_of_its_own(project, agent):
    made = project(DJANGO, test_command="python manage.py test {tests}", postgres=True)
    verdict = agent.open(made.name).verify(match("shop/models.py", "9", "3"))
    assert verdict["tests"]["regressions"] == ["shop.tests.Items.test_name"], verdict
    assert "value too long for type character varying(3)" in finding(verdict, "regression")["message"]


def test_mounts_variables_and_the_set_up_command(project, agent, tmp_path):
    write(tmp_path, {"data/word": "tea"})
    policy = {"mounts": [f"{tmp_path}/data"], "variables": {"DATA": f"{tmp_path}/data"}}
    policy |= {"setup_command": 'test ! -e halt && export WORD=$(cat "$DATA/word")'}
    made = project({"a.txt": "a"}, test_command='test "$WORD" = tea && ! touch "$DATA/word"', **policy)
    assert agent.open(made.name).verify(create("b.txt", "b"))["tests"]["preexisting"] == []
    assert (
        "The set-up command failed"
        in finding(agent.open(made.name).verify(create("halt", "x")), "tests_broken")["message"]
    )


@pytest.fixture
def index(tmp_path):
    """A loopback server with one wheel."""
    about = "glaze-2.dist-info"
    with zipfile.ZipFile(tmp_path / "glaze-2-py3-none-any.whl", "w") as wheel:
        wheel.writestr("glaze.py", "VERSION = 2\n")
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: glaze\nVersion: 2\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_new_dependencies_are_installed_apart_once_a_person_confirms_them(project, agent, reviewer, index):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    offline = (
        f"        import glaze, urllib.request\n        self.assertRaises(OSError, urllib.request.urlopen, '{index}')\n"
    )
    install = f"pip install --disable-pip-version-check --no-index --find-links {index} -r requirements.txt"
    # As setuptools does, in a checkout that was installed before.
    install += " && mkdir -p own.egg-info && touch own.egg-info"
    files = {"requirements.txt": "# None yet\n", "test_old.py": case + "        pass\n", ".gitignore": "*.egg-info\n"}
    made = project(files, test_command="python -m unittest", install_command=install)
    write(made.root, {"own.egg-info/PKG-INFO": "Name: own\n"})
    for installs in (["install"], []):
        change = agent.open(made.name)
        verdict = change.verify(
            match("requirements.txt", "# None yet", "glaze==2"), create("test_new.py", case + offline)
        )
        assert (verdict["status"], verdict["runs"]) == ("incomplete", [])
        assert layers(verdict)["tests"] == "incomplete"
        assert "+glaze==2" in finding(verdict, "dependency_change")["message"]
        change.by(reviewer).accept()
        verdict = change.verdict()
        assert (verdict["status"], verdict["tests"]["added"]) == ("passed", ["test_new.T.test_it"]), verdict
        assert [run["side"] for run in verdict["runs"]] == [*installs, "base", "change"]
        assert change.state == "approved"
    verdict = change.verify(create("a.txt", "a"))
    assert (verdict["status"], codes(verdict, "confirm"), verdict["tests"]["ran"]) == ("passed", [], 2)
    assert "reviewer confirmed this on an earlier revision" in finding(verdict, "dependency_change")["message"]
    # Another manifest makes another environment, whose install would run code that no one has seen.
    verdict = change.verify(create("setup.py", "print('Installed')\n"))
    assert (verdict["status"], verdict["runs"]) == ("incomplete", [])
    assert "dependency_change" in codes(verdict, "confirm")


def test_new_node_modules_stand_in_for_the_old(project, agent, reviewer):
    files = {"package.json": "{}", "glaze/package.json": '{"name": "glaze", "version": "2.0.0"}', "glaze/index.js": ""}
    install = "npm install --offline --install-links --no-audit --no-update-notifier"
    made = project(files, test_command="""node -e 'require("glaze")'""", install_command=install)
    change = agent.open(made.name)
    change.verify(match("package.json", "{}", '{"dependencies": {"glaze": "file:glaze"}}'))
    change.by(reviewer).accept()
    assert change.verdict()["tests"]["fixed"] == ["tests"], change.verdict()
    assert not (made.root / "node_modules").exists()


@pytest.mark.parametrize("install", ["", "false"])
def test_without_an_install_there_is_no_pass(project, agent, reviewer, install):
    change = agent.open(project({"Gemfile": ""}, test_command="true", install_command=install).name)
    change.verify(create("Cargo.lock", "serde 2\n"))
    change.by(reviewer).accept()
    verdict = change.verdict()
    assert (verdict["status"], verdict["tests"]["ran"]) == ("incomplete", 0)
    assert "dependency_change" in codes(verdict, "confirm")
    assert change.state == ("in_review" if install else "approved")


def test_accepting_the_lack_of_an_install_command_does_not_accept_its_failure(project, agent, reviewer):
    made = project({"Gemfile": ""}, test_command="true")
    change = agent.open(made.name)
    change.verify(create("Cargo.lock", "serde 2\n"))
    change.by(reviewer).accept()
    made.repository.policy |= {"install_command": "false"}
    made.repository.save()
    change.by(reviewer).post("/verification")
    assert "The install command failed" in finding(change.verdict(), "tests_incomplete")["message"]
    assert change.state == "in_review"


@pytest.mark.parametrize(
    ("path", "before", "after", "is_altered"),
    [
        (
            "pyproject.toml",
            "[project]\nversion='1'\ndependencies=['a','b']",
            "[project]\nversion='2'\ndependencies=['b','a']",
            False,
        ),
        ("pyproject.toml", "[project]\ndependencies=['a']", "[project]\ndependencies=['a>2']", True),
        ("pyproject.toml", "", "[dependency-groups]\ntest=['a']", True),
        ("pyproject.toml", "", "[tool.poetry.group.dev.dependencies]\na='1'", True),
        (
            "pyproject.toml",
            "",
            "[tool.setuptools.packages.find]\nwhere=['src']\n[tool.deptry]\ndependencies=['a']",
            False,
        ),
        ("requirements/dev.txt", "a==1\n", "# Why\na==1  # pinned\n", False),
        ("api/requirements-dev.txt", "a==1\n", "a==2\n", True),
        ("setup.py", "setup(version='1', install_requires=['a'])", "setup(version='2', install_requires=['a'])", False),
        ("setup.cfg", "[options]\ninstall_requires = a", "[options]\ninstall_requires = b", True),
        ("package.json", '{"scripts": {}}', '{"scripts": {"a": "b"}}', False),
        ("package.json", "{}", '{"devDependencies": {"a": "1"}}', True),
        ("go.mod", "module a\nrequire b v1.0.0", "module a\nrequire b v1.1.0", True),
    ],
)
def test_only_what_a_manifest_declares_is_a_dependency_change(db, path, before, after, is_altered):
    sides = [derive(EMPTY, {path: Entry(blob, "100644")}) for blob in store_blobs([before.encode(), after.encode()])]
    assert bool(altered_manifests(*sides, [path])) == is_altered
