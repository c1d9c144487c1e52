"""The names that the language, Node, browsers and test runners supply."""

import re
from functools import cache
from importlib import resources

from index.languages.facts import Facts
from index.languages.registry import extract

# No repository has this path.
LIBRARY = "/library.d.ts"

GLOBALS = frozenset(
    """
    globalThis NaN Infinity eval isNaN isFinite parseInt parseFloat encodeURI encodeURIComponent decodeURI
    decodeURIComponent escape unescape Function String Number Boolean Symbol BigInt Date RegExp RegExpMatchArray
    RegExpExecArray Math Reflect Intl Atomics Temporal WeakSet FinalizationRegistry ArrayBuffer SharedArrayBuffer
    ArrayBufferLike ArrayBufferView DataView WebAssembly Awaited ReturnType Parameters ConstructorParameters
    InstanceType ThisType ThisParameterType OmitThisParameter Uppercase Lowercase Capitalize Uncapitalize PropertyKey
    PropertyDescriptor PropertyDescriptorMap TypedPropertyDescriptor TemplateStringsArray IArguments CallableFunction
    NewableFunction ProxyHandler Disposable AsyncDisposable DisposableStack AsyncIterator IteratorResult ImportMeta
    global process Buffer BufferEncoding BufferSource module exports define __dirname __filename console NodeJS
    NodeRequire Deno Bun setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate queueMicrotask
    window self top parent document navigator location history screen localStorage sessionStorage indexedDB caches
    performance crypto fetch alert confirm prompt open close atob btoa postMessage importScripts addEventListener
    removeEventListener dispatchEvent requestAnimationFrame cancelAnimationFrame requestIdleCallback cancelIdleCallback
    getComputedStyle getSelection matchMedia customElements innerWidth innerHeight scrollTo scrollX scrollY
    devicePixelRatio reportError chrome browser Window Navigator Location History Storage Console Text Comment Range
    Selection Attr Image Audio Option Blob File FileList FileReader FormData Headers Request Response Body URL
    URLSearchParams WebSocket Worker SharedWorker Notification ShadowRoot DataTransfer Touch Animation Path2D ImageData
    OffscreenCanvas BroadcastChannel XMLHttpRequest XMLSerializer Transferable
    Node Element Event Error Document JSX React $ jQuery
    describe it test suite context specify before after beforeAll afterAll beforeEach afterEach setup teardown
    xit xdescribe xtest fit fdescribe fail assert jest vi vitest jasmine spyOn cy Cypress QUnit
    """.split()  # noqa: SIM905
)
# The families of browsers' interfaces, which are too many to list.
GLOBAL_FAMILY = re.compile(
    r"(HTML|SVG|CSS|DOM|RTC|IDB|WebGL|GPU|Canvas|Media|Performance|Crypto|Abort|Event|Message|Node|Document|Text(En|De)"
    r"|(Readable|Writable|Transform)Stream|ServiceWorker|FileSystem|Promise|Iterator|Audio|Scroll|XMLHttp)\w*"
    r"|\w*(Element|Event|Error|Exception|Observer|ObserverEntry|Init|Constructor|Decorator|DecoratorContext|Node)"
    r"|(Map|Set|String|Array|Builtin)Iterator\w*|ReadonlySetLike|\w+Callback|Class\w+Decorator\w*|Generator\w+"
    r"|(Big)?(Int|Uint|Float)\d+(Clamped)?Array|Request(Info|Credentials|Mode|Cache|Redirect)|MutationRecord"
)
OBJECT_MEMBERS = frozenset(
    [
        "constructor",
        "toString",
        "toLocaleString",
        "valueOf",
        "hasOwnProperty",
        "isPrototypeOf",
        "propertyIsEnumerable",
        "__proto__",
    ]
)
FUNCTION_MEMBERS = OBJECT_MEMBERS | {"call", "apply", "bind", "prototype", "name", "length"}


@cache
def library() -> Facts:
    return extract("typescript", resources.files(__package__).joinpath("library.d.ts").read_bytes())
