"""A backup is restored into a new database, and served there as a team would serve it."""

import json
import re
import socket
import stat
import tarfile
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest
from django.db import connection
from prometheus_client.parser import text_string_to_metric_families

from patchdiff.home import socket_folder
from patchdiff.hosting.environment import public_address
from patchdiff.hosting.listening import Address
from patchdiff.server.programs import find_program
from tests.support.api import Api, create
from tests.support.checkouts import contents, git, make_checkout
from tests.support.installation import SMALL_POOL, Installation, eventually

PUBLIC = "https://gate.example"
THROUGH_PROXY = {"Host": "gate.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}


def status_of(url, **options):
    try:
        return httpx.get(url, trust_env=False, verify=False, timeout=30, **options).status_code
    except httpx.TransportError:
        return None


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory, blank_database):
    """An installation of its own, whose trail no other test can have broken."""
    folder = tmp_path_factory.mktemp("hosting").resolve()
    first = Installation(folder / "first")
    first.environment |= SMALL_POOL
    try:
        first.start("--host=127.0.0.2")
        git(folder, "clone", "-q", "--bare", make_checkout(folder / "work", {"a.txt": "a\n"}), "kept.git")
        assert first.cli("repo", "follow", folder / "kept.git", "--test-command=true", "--proof=off").returncode == 0
        lead = Api(first.url, first.token("lead", "lead"))
        agent = Api(first.url, first.local_token)
        change = agent.open("kept")
        change.verify(create("b.bin", "b\0\n"))
        change.by(lead).accept()
        published = change.by(lead).post("/publish")
        (first.home / "keys/more").mkdir()
        (first.home / "keys/more/another").write_bytes(b"\0key")
        done = first.cli("backup", folder, "--json")
        assert done.returncode == 0, done.stderr
        file = folder / json.loads(done.stdout)["file"]
        yield SimpleNamespace(first=first, file=file, lead=lead, agent=agent, change=change, published=published)
    finally:
        first.stop()


def test_up_serves_its_host_and_no_other(backed_up):
    url = backed_up.first.url
    assert url.startswith("http://127.0.0.2:")
    assert [status_of(f"{url}/sign-in", headers=host) for host in ({}, {"Host": "gate.example"})] == [200, 400]
    assert "Secure" not in httpx.get(backed_up.first.link, trust_env=False).headers["Set-Cookie"]


def test_every_address_means_each_of_the_machines_own(monkeypatch):
    own = [SimpleNamespace(family=2, address=address) for address in ("127.0.0.1", "192.0.2.9")]
    monkeypatch.setattr("psutil.net_if_addrs", lambda: {"any": own})
    monkeypatch.setattr("socket.gethostname", lambda: "box")
    assert Address("0.0.0.0", 80).names() == ["127.0.0.1", "192.0.2.9", "box", "box.local"]
    assert Address("0.0.0.0", 80).notices()[:-1] == ["On the network: http://192.0.2.9:80"]
    assert Address("127.0.0.1", 80).notices() == []


def test_the_public_url_is_read_as_an_origin(monkeypatch):
    for given, read in {
        "HTTPS://Gate.Example:443/": (PUBLIC, "gate.example"),
        "http://[::1]:81": ("http://[::1]:81", "[::1]"),
    }.items():
        monkeypatch.setenv("PATCHDIFF_PUBLIC_URL", given)
        assert public_address() == read
    for wrong in ("gate.example", f"{PUBLIC}/under", f"{PUBLIC}:port", "https://"):
        monkeypatch.setenv("PATCHDIFF_PUBLIC_URL", wrong)
        with pytest.raises(SystemExit, match="no path"):
            public_address()


def test_a_backup_comes_back_whole_in_a_new_state_folder(backed_up, fresh):
    first, file = backed_up.first, backed_up.file
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    restored = fresh.cli("restore", file)
    assert (restored.returncode, "The trail holds" in restored.stdout) == (0, True), restored.stderr
    with tarfile.open(file) as archive:
        kept = {name: archive.extractfile(name).read() for name in archive.getnames() if name.startswith("keys/")}
    assert {"keys/secret_key", "keys/more/another"} <= kept.keys()
    assert {f"keys/{name}": key for name, key in contents(fresh.home / "keys").items() if f"keys/{name}" in kept} == {
        name: (key, 0o600) for name, key in kept.items()
    }
    assert (fresh.home / "keys/secret_key").read_text() == (first.home / "keys/secret_key").read_text()
    assert git(fresh.home / "clones/kept", "show", f"{backed_up.published['branch']}:b.bin") == b"b\0\n"
    assert "not empty" in fresh.cli("restore", file).stderr


def test_what_would_lose_something_is_refused(backed_up, fresh, tmp_path):
    first, whole = backed_up.first, backed_up.file.read_bytes()
    assert "exists already" in first.cli("backup", backed_up.file).stderr
    assert "is running" in first.cli("restore", backed_up.file).stderr
    for damaged in (whole[: len(whole) // 2], whole.replace(b"PGDMP", b"PGDMQ")):
        (tmp_path / "damaged.tar").write_bytes(damaged)
        assert "is damaged" in fresh.cli("restore", tmp_path / "damaged.tar").stderr
    assert not (fresh.home / "postgres").exists()


def redis_url(started, folder):
    assert find_program("redis-server"), "Redis is not installed; scripts/test installs it"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Debian's is a link to a program that goes by the name it is called with.
    options = {"executable": find_program("redis-server"), "cwd": folder}
    started("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", **options)
    return f"redis://127.0.0.1:{port}"


def test_web_and_worker_run_apart_behind_tls(backed_up, server, fresh, tmp_path, started):
    with connection.cursor() as cursor:
        cursor.execute("CREATE ROLE team LOGIN")
        cursor.execute("CREATE DATABASE team OWNER team")
    with (tmp_path / "log").open("w") as log:
        fresh.environment |= {
            "DATABASE_URL": f"postgresql://team:unused@{quote(str(socket_folder()), safe='')}/team",
            "PATCHDIFF_BROKER_URL": redis_url(started, tmp_path),
            "PATCHDIFF_PUBLIC_URL": PUBLIC,
            "PATCHDIFF_LOG_FORMAT": "json",
            "PATCHDIFF_METRICS_TOKEN": "for-the-scraper",
        }
        restored = fresh.cli("restore", backed_up.file)
        assert restored.returncode == 0, restored.stderr
        (fresh.home / "client.json").unlink()
        for process in (["web", "--port=0"], ["worker"]):
            started(fresh.program, *process, env=fresh.environment, stderr=log)
        eventually((fresh.home / "client.json").exists, 120)
        url = json.loads((fresh.home / "client.json").read_text())["url"]
        eventually(lambda: status_of(f"{url}/healthz") == 200, 120)

        agent = Api(url, backed_up.agent.token)
        assert backed_up.change.by(agent).get("/raw", path="b.bin") == b"b\0\n"
        assert agent.get("/repos/kept")["path"] == str(fresh.home / "clones/kept")
        assert agent.open("kept").verify(create("c.txt", "c\n"))["status"] == "passed"
        link = fresh.cli("token", "link", "lead").stdout.strip()
        assert link.startswith(f"{PUBLIC}/sign-in/")
        check_cookies_and_forms(url, link.removeprefix(PUBLIC))
        check_metrics(url, agent.token)

    written = (tmp_path / "log").read_text()
    lines = [json.loads(line) for line in written.splitlines()]
    assert link.rpartition("/")[2] not in written
    assert any(line.get("task") == "verify" for line in lines)
    assert ("lead", "192.0.2.7") in {(line["actor"], line["address"]) for line in lines if line.get("route") == "/team"}


def check_cookies_and_forms(url, link):
    signed_in = httpx.get(url + link, headers=THROUGH_PROXY, trust_env=False)
    cookies = signed_in.headers.get_list("Set-Cookie")
    assert ["Secure" in cookie for cookie in cookies] == [True, True]
    assert "Strict-Transport-Security" in signed_in.headers
    headers = THROUGH_PROXY | {"Cookie": "; ".join(cookie.partition(";")[0] for cookie in cookies)}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as browser:
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get("/team").text)[1]
        form = {"csrfmiddlewaretoken": token, "name": "guest", "role": "reviewer"}
        assert browser.post("/team/invitations", data=form, headers={"Origin": "https://a.example"}).status_code == 403
        assert f"{PUBLIC}/invitation/" in browser.post("/team/invitations", data=form, headers={"Origin": PUBLIC}).text
        assert 429 in [status_of(f"{url}/sign-in/wrong", headers=THROUGH_PROXY) for _ in range(20)]


def check_metrics(url, agents_token):
    scraper = {"Authorization": "Bearer for-the-scraper"}
    assert status_of(f"{url}/metrics") == status_of(f"{url}/api/v1/repos", headers=scraper) == 401
    assert status_of(f"{url}/metrics", headers={"Authorization": f"Bearer {agents_token}"}) == 403
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics", headers=scraper, trust_env=False).text)
    values = {(one.name, *sorted(one.labels.values())): one.value for family in families for one in family.samples}
    assert values["patchdiff_changes", "kept", "published"] == values["patchdiff_workers",] == 1
    assert values["patchdiff_verification_seconds_count",] == 2
    assert values["patchdiff_requests_total", "/api/v1/changes/<int:id>/submit", "202", "POST"] == 1
