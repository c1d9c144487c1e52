"""The official SDK's client, for tests that are not asynchronous."""

import contextlib
import json
from urllib.parse import urlencode

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


class Tools:
    """`tools.read(path=…)` calls `patchdiff_read`, which must not be rejected. `tools.rejected("read", …)` must."""

    def __init__(self, portal, client):
        self.portal, self.client, self.called = portal, client, []

    def listed(self):
        return self.portal.call(self.client.list_tools).tools

    def call(self, name, /, **arguments):
        self.called.append(name)
        result = self.portal.call(self.client.call_tool, f"patchdiff_{name}", arguments)
        reply = result.structured_content
        assert json.loads(result.content[0].text) == reply
        assert result.is_error == (reply["status"] == "rejected")
        return reply

    def rejected(self, name, /, **arguments):
        reply = self.call(name, **arguments)
        assert reply["status"] == "rejected", reply
        assert reply["error"]["message"] and reply["error"]["next_action"]
        return reply["error"]

    def __getattr__(self, name):
        def accepted(**arguments):
            reply = self.call(name, **arguments)
            assert reply["status"] != "rejected", reply
            return reply

        return accepted


@contextlib.contextmanager
def _connected(server, mode):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, mode=mode)) as client:
        try:
            yield Tools(portal, client)
            return
        except Exception as error:
            failure = error
    # Out here, or the client would bury it in groups of exceptions.
    raise failure


def over_http(api, mode="auto", **query):
    headers = {"Authorization": f"Bearer {api.token}"}
    http = httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False)
    return _connected(streamable_http_client(f"{api.url}/mcp?{urlencode(query)}", http_client=http), mode)


def over_stdio(server, api, *options, mode="auto", cwd=None):
    env = {"PATCHDIFF_URL": api.url, "PATCHDIFF_TOKEN": api.token, "PATCHDIFF_HOME": str(server.home)}
    return _connected(
        StdioServerParameters(command=str(server.program), args=["mcp", *options], env=env, cwd=cwd), mode
    )
