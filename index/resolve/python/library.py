"""What the standard library does with the values that it is given."""

from collections.abc import Callable

from index.resolve.values import UNKNOWN, Is, Value, Values, external_object, union


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


MAPPINGS = _names(
    "dict Dict Mapping MutableMapping defaultdict DefaultDict OrderedDict ChainMap MappingProxyType"
    " WeakValueDictionary WeakKeyDictionary"
)
TUPLES = _names("tuple Tuple")
CONTEXTS = _names(
    "Iterator Generator AsyncIterator AsyncGenerator ContextManager AsyncContextManager AbstractContextManager"
    " AbstractAsyncContextManager"
)
# In an annotation, they mean their first argument.
WRAPPERS = _names("Optional ClassVar Final Annotated Required NotRequired ReadOnly InitVar Awaitable")
# As a base class, they bring no members that matter.
EMPTY_BASES = _names("object Generic Protocol ABC")
PYTEST_FIXTURES = _names("monkeypatch tmp_path tmp_path_factory tmpdir capsys capfd caplog recwarn request mocker")

_COLLECTIONS = _names("list set frozenset tuple sorted reversed iter deque")
_SAME = _names("copy.copy copy.deepcopy dataclasses.replace weakref.proxy attr.evolve attrs.evolve")
_PLAIN_TYPES = _names("str bytes bytearray int float bool dict range object memoryview slice")
_STRINGS = _names("repr format chr hex input json.dumps textwrap.dedent re.sub re.escape os.getcwd os.fspath")
_STREAMS = _names("IO TextIO BinaryIO sys.stdin sys.stdout sys.stderr")
_TAKING_ONE = _names("pop popleft get get_nowait result __next__")


def short_name(value: Value) -> str:
    return value.path.rpartition(".")[2]


def element(iterable: Value) -> Values:
    if iterable.path == "str":
        return (iterable,)
    if short_name(iterable) in TUPLES:
        return union(iterable.arguments) or UNKNOWN
    return iterable.arguments[0] if iterable.arguments else UNKNOWN


def item(container: Value, position: int | None) -> Values:
    name, held = short_name(container), container.arguments
    if name in MAPPINGS:
        return held[1] if len(held) == 2 else UNKNOWN
    if name in TUPLES and position is not None and position < len(held):
        return held[position]
    return element(container)


def method_result(receiver: Value, name: str) -> Values:
    held = receiver.arguments
    if receiver.path in ("str", "bytes"):
        return external_object("list", (receiver,)) if "split" in name or "partition" in name else (receiver,)
    if name == "copy":
        return (receiver,)
    if short_name(receiver) in MAPPINGS and len(held) == 2:
        if name in ("get", "pop", "setdefault"):
            return held[1]
        listed = {"keys": held[0], "values": held[1], "items": external_object("tuple", *held)}.get(name)
        return UNKNOWN if listed is None else external_object("list", listed)
    if name in _TAKING_ONE and len(held) == 1:
        return held[0]
    if receiver.path == "re.Pattern":
        return external_object("re.Match") if name in ("match", "search", "fullmatch") else UNKNOWN
    return external_object("str") if receiver.path == "re.Match" and name == "group" else UNKNOWN


def function_result(name: str, argument: Callable[[int], Values], elements: Callable[[int], Values]) -> Values:
    """`argument(n)` gives the values of an argument, and `elements(n)` what iterating over it yields."""
    short = name.rpartition(".")[2]
    if name in _SAME:
        return argument(0)
    if name.removeprefix("collections.") in _COLLECTIONS:
        return external_object("list", elements(0))
    if name in ("next", "random.choice"):
        return elements(0)
    if name == "filter":
        return external_object("list", elements(1))
    if name in ("enumerate", "zip"):
        pair = (external_object("int"), elements(0)) if name == "enumerate" else map(elements, range(3))
        return external_object("list", external_object("tuple", *pair))
    if name in ("contextlib.closing", "contextlib.nullcontext"):
        return external_object("ContextManager", argument(0))
    if name in _STRINGS or name.startswith("os.path."):
        return external_object("str")
    if name in ("open", "re.compile", "logging.getLogger", "re.match", "re.search", "re.fullmatch"):
        types = {"open": "io.IOBase", "compile": "re.Pattern", "getLogger": "logging.Logger"}
        return external_object(types.get(short, "re.Match"))
    # By convention this is a class. A function might hand back anything that it was ever given.
    is_class = short[:1].isupper() or name in _PLAIN_TYPES or name in ("collections.defaultdict", "datetime.datetime")
    return external_object(name) if is_class and "Proxy" not in short else UNKNOWN


def is_interface(value: Value) -> bool:
    """Whether it is customary to put an object of one's own in its place."""
    return value.path in _STREAMS or (is_object(value) and short_name(value) in _STREAMS)


def is_generic(named: Value) -> bool:
    return named.path.startswith(("typing", "collections.abc.")) or named.path in _COLLECTIONS | {"dict", "type"}


def is_object(value: Value) -> bool:
    return value.kind == Is.EXTERNAL and value.number == 1
