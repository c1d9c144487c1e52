"""Whether the model that answered is the one that was asked for."""

import re

_MONTH, _DAY = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
# 2024-08-06, 20240806, 08-2024, 0613 and 2411. A size such as 4096 or 8192 is no date.
_DATE = re.compile(rf"[-@_:](20\d\d-?{_MONTH}-?{_DAY}|{_MONTH}-20\d\d|{_MONTH}-?{_DAY}|2\d{_MONTH})$")
_LATEST = re.compile(r"[-@:]latest$")


def is_same_model(requested: str, served: str) -> bool:
    """A date or a publisher's prefix on one side makes no difference. Two dates, or two publishers, must agree."""
    ours, theirs = _parts(requested), _parts(served)
    return ours[0] == theirs[0] and all(a == b for a, b in zip(ours, theirs, strict=True) if a and b)


def _parts(model: str) -> tuple[str, str, str]:
    publisher, _, name = _LATEST.sub("", model.strip().lower()).rpartition("/")
    date = _DATE.search(name)
    return (name[: date.start()], publisher, date[1].replace("-", "")) if date else (name, publisher, "")
