import contextlib
import time

import pytest

from index.languages.registry import Unreadable, extract
from tests.support.resolving import check, label, resolver_of, symbol_of

# Two classes with one method's name, so that no answer can come from the name alone.
CROPS = """
        --- crops.ts
        export class Corn { pick() {} }
        export class Bean { pick() {} }
"""


def defined(source, language="typescript"):
    return {found.qualified: found for found in extract(language, source.encode()).definitions[1:]}


def test_scopes_and_shadowing():
    check("""
        --- a.ts
        export function dig() {}
        function one(dig) { dig() }              //> dig dynamic (local)
        function two() { dig(); function dig() {} }  //> dig static a.ts:two.dig
        function three() { { let dig = 1 } dig() }   //> dig static a.ts:dig
        function four() { { var dig = 1 } dig() }    //> dig dynamic (local)
        try {} catch (dig) { dig() }             //> dig dynamic (local)
        for (const [dig] of []) dig()            //> dig dynamic (local)
        class Plot { dig() { dig() } }           //> dig static a.ts:dig
        namespace Farm.Tools { export function dig() {} }
        Farm.Tools.dig()                         //> dig static a.ts:Farm.Tools.dig
    """)


def test_this_super_and_statics():
    check("""
        --- a.ts
        class Base { dig() {} static dig() {} chain(): this { return this } }
        class Plot extends Base {
          constructor(private next: Plot) { super() }  //> super static a.ts:Base
          own() { super.chain() }                      //> chain static a.ts:Base.chain
          later = () => this.next.chain().own()        //> next static a.ts:Plot.next; own static a.ts:Plot.own
          static make() { return this.first() }        //> first static a.ts:Plot.first
          static first() { return new Plot(null) }
          loose() { function inner() { this.own() } }  //> own ambiguous a.ts:Plot.own (unknown_receiver)
          get twin() { return this.next }
          broken() { this.gone() }                     //> gone unresolved (missing_member)
          allowed() { (this as any).gone() }           //> gone unresolved (unknown_receiver)
        }
        Plot.make().twin.later()                       //> later static a.ts:Plot.later
        class Failure extends Error { show() { this.stack } }  //> stack external
    """)


@pytest.mark.parametrize(
    "code",
    [
        "const c = new Corn(); c.pick()",
        "let c; c = new Corn(); c.pick()",
        "function f(c?: Corn | null) { 1 - c!.pick() }",
        "function f({ c }: { c: Corn }) { c.pick() }",
        "function f(cs: Corn[]) { cs.filter(Boolean).forEach((c) => c.pick()) }",
        "function f(cs: Map<Bean, Corn>) { for (const [, c] of cs) c.pick() }",
        "function f(cs: Record<string, Corn>) { Object.values(cs)[0].pick() }",
        "function f(both: [Bean, Corn]) { const [, c] = both; c.pick() }",
        "function f(bs: Bean[]) { bs.map(() => new Corn())[0].pick() }",
        "function f() { const cs = []; cs.push(new Corn()); cs[0].pick() }",
        "async function get() { return new Corn() }; get().then((c) => c.pick())",
        "async function f(get: <T>() => Promise<T>) { (await get<Corn>()).pick() }",
        "function same<T>(x: T): T { return x }; same(new Corn()).pick()",
        "function make<T>(kind: new () => T): T; make(Corn).pick()",
        "function f<T extends Corn>(c: T) { c.pick() }",
        "class Box<T> { constructor(public held: T) {} }; new Box(new Corn()).held.pick()",
        "class Box<T> { get(): T }; class Crib extends Box<Corn> {}; new Crib().get().pick()",
        "type Held<T> = { held: T } & { more: Bean }; function f(h: Readonly<Held<Corn>>) { h.held.pick() }",
        "function get(): Bean; function get(a: 1): Corn; function get(a?) {}; get(1).pick()",
        "const get = () => new Corn(); function f(c: ReturnType<typeof get>) { c.pick() }",
        "interface I { c: Corn }; function f(c: I['c']) { c.pick() }",
        "function on(o: { seen(c: Corn): void }) {}; on({ seen(c) { c.pick() } })",
        "function f(c: Corn | Bean) { if (!(c instanceof Corn)) return; c.pick() }",
        "function is(x): x is Corn {}; function f(c: unknown) { is(c) && c.pick() }",
        "import { useRef } from 'react'; useRef<Corn>().current.pick()",
        "function Row(p: { on: (c: Corn) => void }) {}; <Row on={(c) => c.pick()} />",
    ],
)
def test_the_receiver_is_known(code):
    check(f"""{CROPS}
        --- main.tsx
        import {{ Corn, Bean }} from "./crops"
        {code}  //> pick static crops.ts:Corn.pick
    """)


def test_what_is_not_known_is_not_claimed():
    check(f"""{CROPS}
        --- main.js
        import {{ Corn, Bean }} from "./crops"
        function a(c) {{ c.pick() }}  //> pick ambiguous crops.ts:Corn.pick crops.ts:Bean.pick (unknown_receiver)
        let c = new Corn(); c = new Bean(); c.pick()  //> pick ambiguous crops.ts:Corn.pick crops.ts:Bean.pick
        JSON.parse("").pick()            //> pick ambiguous crops.ts:Corn.pick crops.ts:Bean.pick
        new Corn()["pick"]()             //> pick dynamic crops.ts:Corn.pick
        jest.spyOn(new Bean(), "pick")   //> pick dynamic crops.ts:Bean.pick
        new Map().pick()                 //> pick external
        --- mapped.ts
        import {{ Corn }} from "./crops"
        function a(c: {{ [K in keyof Corn]: Corn[K] }}) {{
          c.pick()  //> pick ambiguous crops.ts:Corn.pick crops.ts:Bean.pick (unknown_receiver)
        }}
        function b(c: Record<string, () => void>) {{ c.pick() }}  //> pick dynamic
    """)


def test_javascript_takes_types_from_constructors_and_comments():
    check(f"""{CROPS}
        --- main.js
        import {{ Corn }} from "./crops"
        /** @typedef {{import("./crops").Bean}} Pod */
        class Farm {{
          constructor() {{ this.corn = new Corn() }}
          /** @param {{Pod[]}} pods */

          reap(pods) {{
            this.corn.pick()  //> corn static main.js:Farm.corn; pick static crops.ts:Corn.pick
            pods[0].pick()    //> pick static crops.ts:Bean.pick
          }}
        }}
    """)


def test_implementations_and_what_they_owe():
    resolver = resolver_of("""
        --- a.ts
        export interface Tool { use(): void; clean(): void; label?: string }
        export default abstract class Base implements Tool { use() {} abstract store(): void }
        --- b.ts
        import Parent from "./a"
        class Hoe extends Parent { constructor(size) { super() } use() {} }
    """)
    hoe = symbol_of(resolver, "b.ts:Hoe")
    overrides = resolver.overrides(symbol_of(resolver, "a.ts:Tool.use"))
    assert [label(resolver, found) for found in overrides] == ["a.ts:Base.use", "b.ts:Hoe.use"]
    assert [label(resolver, found) for found in resolver.unimplemented(hoe)] == ["a.ts:Base.store", "a.ts:Tool.clean"]
    assert [label(resolver, found) for found in resolver.constructor(hoe)] == ["b.ts:Hoe.constructor"]


def test_definitions():
    found = defined("""
        /** Turns the soil. */
        export async function dig(this: Plot, depth: number, wet = false, by?: Tool, ...rest: string[]) {}
        const sow = (seed: Seed /* any */): void => {}
        export class Plot {
          @logged() static make() {}
          private size = 1
        }
        export function twice(a: 1): 1
        export function twice(a: 1, b: 2): 2
        export function twice(a, b?) {}
    """)
    assert [(p.name, p.kind, p.default) for p in found["dig"].parameters] == [
        ("depth", "positional", None),
        ("wet", "positional", "false"),
        ("by", "positional", ""),
        ("rest", "rest", None),
    ]
    assert (found["dig"].docstring, found["dig"].modifiers) == ("Turns the soil.", ["async"])
    assert (found["sow"].kind, found["sow"].signature) == ("function", "const sow = (seed: Seed ): void")
    assert (found["Plot.make"].decorators, found["Plot.make"].signature) == (["logged()"], "static make()")
    assert (found["twice"].start_line, found["twice"].line, found["twice"].end_line) == (9, 11, 11)
    assert [name for name, definition in found.items() if definition.exported] == ["dig", "Plot", "Plot.make", "twice"]


def test_a_fingerprint_ignores_layout_but_not_strings():
    sources = ['function f(){g("a b")}', 'function f() {\n  // why\n  g( "a b" )\n}', 'function f(){g("ab")}']
    plain, spaced, other = (defined(source)["f"].fingerprint for source in sources)
    assert plain == spaced != other


def test_references_have_kinds_shapes_and_columns_in_code_points():
    source = '"é"; f(1, ...a); @d class C extends B { x: T = y.z = <Row /> }'
    references = {found.name: found for found in extract("tsx", source.encode()).references}
    kinds = {"f": "call", "a": "read", "d": "decorator", "B": "inherit", "T": "type", "y": "read", "z": "write"}
    assert {name: found.kind for name, found in references.items()} == kinds | {"Row": "call"}
    assert (references["f"].column, references["f"].arguments.positional, references["f"].arguments.star) == (
        5,
        1,
        True,
    )


def test_tests_are_definitions_with_their_titles():
    facts = extract("javascript", b"describe('Plot', () => { it.each([1])('isn\\'t wet', () => { dig() }) })")
    assert [(found.name, found.modifiers) for found in facts.definitions[1:]] == [
        ('describe("Plot")', ["suite"]),
        ('it("isn\'t wet")', ["test"]),
    ]
    assert facts.extra["tests"]["2"] == ["Plot", "isn't wet"]
    assert [found.within for found in facts.references if found.name == "dig"] == [2]


def test_syntax_that_the_grammar_lacks_loses_nothing():
    source = (
        'export type * from "a"\ninterface F<in out T> {\n  (a: T): T\n  <U>(a: U): U\n}\nexport function dig() {}\n'
    )
    facts = extract("typescript", source.encode())
    assert (facts.has_errors, sorted(facts.exports)) == (False, ["dig"])


def test_a_long_chain_keeps_its_references():
    resolver = resolver_of({"a.ts": "function dig() {}\n" + " + ".join(["dig()"] * 2000)})
    assert len(resolver.references(symbol_of(resolver, "a.ts:dig"))) == 2000


@pytest.mark.parametrize(
    "source",
    [
        "f(" * 3000 + ")" * 3000,
        "x = " + "() => " * 3000 + "1",
        "x = " + "{a: " * 2000 + "1" + "}" * 2000,
        "class A { m(): A }; new A()" + ".m()" * 1000,
        "type T<X> = { a: T<[X, X]> }; let t: T<Date>; t" + ".a" * 60,
        "type A = B; type B = A; class C extends C {}; let a: A & C; a.x()",
    ],
    ids=range(6),
)
def test_deep_or_circular_code_ends_soon(source):
    started = time.process_time()
    with contextlib.suppress(Unreadable):
        resolver_of({"a.ts": source}).outgoing("a.ts")
    assert time.process_time() - started < 10
