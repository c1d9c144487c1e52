"""What the explorer's pages say and cost. These need no browser."""

import html
import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from index.pages.dependencies import packages_of
from patchdiff.accounts.models import Account
from review.pages.shown import file_key
from tests.support.api import match

PART = {"HX-Request": "true"}


@pytest.fixture
def visit(client_for):
    """The pages as a reviewer of one repository gets them."""

    def sign_in(made):
        client_for(name := f"visitor-{made.name}", "reviewer", made.repository)
        pages = Client(headers={"Host": "localhost"})
        pages.force_login(Account.objects.get(name=name))
        return pages

    return sign_in


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def test_what_is_not_known_is_said(farm, visit):
    pages = visit(farm)
    for address, phrases in {
        "": ["rust are matched by name alone", "broken.py : it is binary", farm.repository.snapshot[:12]],
        "/files/broken.py": ["The index skipped this file"],
        "/callers?name=bury": ["No indexed code refers to it"],
        "/callers?name=Spade.__init__": ["Indirect 1", "Spade()"],
        "/callers?name=Rake.clean": ["Ambiguous 1", "tool.clean()"],
        "/tests?name=measure": ["test_plant 3 hops"],
        "/tests?name=bury": ["no chain of calls", "1 other test loads its file"],
        "/symbol?name=mesure": ["no single definition", "Near names: measure"],
        "/health?path=barn/work.py": ["nowhere Nothing defines or imports this name"],
    }.items():
        text = words(pages.get(f"/explore/{farm.name}{address}"))
        assert [phrase for phrase in phrases if phrase not in text] == [], address


def test_a_name_on_an_unknown_receiver_is_shown_apart(indexed, visit):
    made = indexed({"a.py": "def harrow(): ...\ndef go(backend): backend.harrow()\n"})
    text = words(visit(made).get(f"/explore/{made.name}/callers?name=harrow"))
    assert "Unresolved 1 These have its name, on a receiver that is unknown. go a.py:2" in text


def test_what_stands_before_the_dot_is_not_looked_for_in_the_name(indexed, visit):
    made = indexed({"a.py": "def enqueue(): ...\nclass Queue:\n    def enqueue(self): ...\n"})
    page = visit(made).get(f"/explore/{made.name}/search?q=Queue.enq", headers=PART).text
    assert set(re.findall(r"symbol\?name=a\.py(?::|%3A)([\w.]+)", page)) == {"Queue.enqueue"}


def test_a_go_package_is_its_folder():
    files = ["a.go", "b.go", "c.go", "d.go", "hooks/e.go"]
    assert list(packages_of(files, "").values()) == ["", "", "", "", "hooks"]
    assert set(packages_of([f"log/{path}" for path in files], "").values()) == {"log", "log/hooks"}


def test_the_imports_of_a_go_module_s_top_package_can_be_listed(indexed, visit):
    files = {"go.mod": "module farm\n", "a.go": 'package farm\nimport _ "farm/soil"\n', "soil/b.go": "package soil\n"}
    pages = visit(made := indexed(files))
    picture = pages.get(f"/explore/{made.name}/dependencies", headers=PART).text
    [link] = set(re.findall(r'"(/explore/[^"]*to=soil[^"]*)"', picture))
    assert "a.go" in words(pages.get(html.unescape(link), headers=PART))


def test_access_follows_the_repositorys_roles(farm, indexed, agent, visit):
    other = indexed({"a.py": "secret = 1\n"})
    change, pages = agent.open(other.name), visit(farm)
    pin = re.search(r'data-permalink="[^"]*\?(at=[^"]*)"', visit(other).get(f"/explore/{other.name}/files/a.py").text)[
        1
    ]
    for address in (
        f"/explore/{other.name}",
        f"/explore/{other.name}/progress",
        f"/explore/{farm.name}?change={change.id}",
        f"/explore/{farm.name}?{pin}",
        f"/repos/{other.name}/changes-touching?path=a.py",
        f"{change.path}/reach",
    ):
        assert pages.get(address).status_code == 404, address
    assert pages.get("/explore").url == f"/explore/{farm.name}"
    assert Client(headers={"Host": "localhost"}).get(f"/explore/{farm.name}").url.startswith("/sign-in")


def test_odd_files_and_addresses(indexed, visit):
    markup = "<img src=x onerror=alert(1)>"
    made = indexed(
        {
            "min.js": "function f(){};" + "f();" * 100_000,
            "long.py": "x = 1\n" + "\n" * 5000 + "def far():\n    return far()\n",
            f"{markup} #?%.py": f"def f():\n    '{markup}\u202e'\n",
        }
    )
    pages, home = visit(made), f"/explore/{made.name}"
    minified = pages.get(f"{home}/files/min.js")
    assert "line shortened: 398,015 more characters" in words(minified)
    assert len(minified.text) < 100_000
    assert "long.py?page=2#L5002" in pages.get(f"{home}/files/long.py").text
    assert 'id="L5002"' in pages.get(f"{home}/files/long.py?page=2").text
    odd = pages.get(re.search(r'href="([^"]*%3Cimg[^"]*)"', pages.get(home).text)[1])
    assert markup in words(odd)
    assert "U+202E" in odd.text
    assert markup not in odd.text + pages.get(f"{home}/lines?q=img").text + pages.get(f"{home}/search?q=img").text
    for tail, status in {
        "?change=x&page=-1": 404,
        "?at=%00": 404,
        "/files/../x": 404,
        "/files/long.py?page=x": 200,
        "/raw?path=nothing": 404,
        "/search?q=%00.": 200,
        "/search?q=::/": 200,
        "/lines?q=(&regex=on": 400,
        "/lines": 200,
        "/symbol": 200,
        "/symbol?name=%00": 200,
        "/symbol?name=long.py": 200,
        "/callers?name=long.py": 200,
        "/callers?name=nothing": 404,
        "/name?path=long.py&line=99999999999&column=-1": 200,
        "/health?path=%00": 404,
        "/dependencies?path=long.py": 200,
    }.items():
        assert pages.get(home + tail).status_code == status, tail


def test_budgets_hold_however_many_callers_and_changes(indexed, agent, visit):
    callers = {f"p{n % 5}/m{n}.py": "from core import hub\n\n\ndef use():\n    hub()\n" for n in range(40)}
    made = indexed(callers | {"core.py": "def hub():\n    return 1\n\n\ndef still():\n    pass\n"})
    for _ in range(6):
        change = agent.open(made.name)
        change.edit(match("core.py", "1", "2"))
    pages, home, over = visit(made), f"/explore/{made.name}", {}
    touching = f"/repos/{made.name}/changes-touching?path=core.py&qualified="
    for address, budget in {
        home: 9,
        f"{home}/files/core.py": 10,
        f"{home}/search?q=use": 8,
        f"{home}/lines?q=hub": 9,
        f"{home}/symbol?name=hub": 9,
        f"{home}/callers?name=hub": 8,
        f"{home}/tests?name=hub": 7,
        f"{home}/health": 12,
        f"{home}/dependencies": 7,
        f"{touching}hub": 9,
        f"{change.path}/reach": 22,
        f"{change.path}/name?file={file_key('core.py')}&line=1": 20,
    }.items():
        with CaptureQueriesContext(connection) as queries:
            assert pages.get(address, headers=PART).status_code == 200, address
        over |= {address: len(queries)} if len(queries) > budget else {}
    assert over == {}
    assert "Static 15 of 80" in words(pages.get(f"{home}/callers?name=hub"))
    assert "Static 80" in words(pages.get(f"{home}/callers?name=hub&all=1"))
    assert "touched it 6" in words(pages.get(f"{touching}hub"))
    assert "touched it 0" in words(pages.get(f"{touching}still"))
