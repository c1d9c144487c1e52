"""Schemathesis over the OpenAPI schema. FUZZ_EXAMPLES=100 runs it for longer."""

import os
from urllib.parse import urlencode

import requests
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.bad_input.conftest import OUTWARD

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
REAL = {"path": "code.py", "symbol": "found", "repo": "anvil"}


def try_out(ground, operation, faults, statuses):
    modes = list(GenerationMode) if operation.body or operation.query else [GenerationMode.POSITIVE]
    cases = st.one_of([operation.as_strategy(mode, path_parameters=pinned(operation)) for mode in modes])

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(cases, st.sampled_from(ground.changes), st.booleans())
    def send(case, change, names_real_things):
        sent = case.as_transport_kwargs(base_url=ground.url)
        body = requests.Request("POST", ground.url, json=sent.get("json"), data=sent.get("data")).prepare().body
        # A wait would only pass time.
        query = {name: value for name, value in (sent["params"] or {}).items() if name != "wait"}
        if names_real_things:
            query |= {one.name: REAL[one.name] for one in operation.query if one.name in REAL}
        address = f"{ground.path(operation.path, change)}?{urlencode(query, doseq=True, errors='surrogatepass')}"
        for role in ground.clients:
            fault, status = ground.fault(role, case.method, address, body or b"")
            statuses.append(status)
            if fault:
                faults.setdefault(f"{operation.label}: {fault}", f"{role} {address} {body!r:.300}")

    send()


def pinned(operation):
    return {parameter.name: 1 for parameter in operation.path_parameters}


def test_no_generated_call_fails_and_every_reply_is_as_the_schema_says(ground):
    faults, statuses = {}, []
    for found in schemathesis.openapi.from_dict(ground.schema).get_all_operations():
        if not OUTWARD.match(found.ok().label):
            try_out(ground, found.ok(), faults, statuses)
    assert not faults, "\n".join(f"{fault} <- {call}" for fault, call in faults.items())
    assert sum(status < 300 for status in statuses) > len(statuses) / 4, "Too few calls got past the first checks"
