import json

import pytest

from index.resolve.typescript.modules import Modules
from tests.support.resolving import check

FILES = {
    "tsconfig.base.json": '{ // why\n "compilerOptions": {"baseUrl": ".", "paths": {"@lib/*": ["lib/*"],}, /* no */}}',
    "tsconfig.json": '{"extends": ["./tsconfig.base", "./tsconfig.json"]}',
    "package.json": {"name": "farm", "imports": {"#soil/*": {"node": "./lib/*.js"}, "#pad": "left-pad"}},
    "web/tsconfig.json": {"files": [], "references": [{"path": "./tsconfig.app.json"}]},
    "web/tsconfig.app.json": {"compilerOptions": {"paths": {"@/*": ["./src/*"]}}},
    "broken/tsconfig.json": '{"compilerOptions": [1, {',
    "odd/tsconfig.json": {"extends": 3, "references": [4], "compilerOptions": {"paths": {"a": 5}, "baseUrl": []}},
    "packages/ui/package.json": {
        "name": "@farm/ui",
        "exports": {".": {"types": "./dist/esm/index.d.ts"}, "./icons/*": "./dist/icons/*.js"},
    },
    "packages/old/package.json": {"name": "old", "main": "lib/main.js"},
    "one/package.json": {"name": "twin"},
    "two/package.json": {"name": "twin"},
}
EMPTY = """lib/soil.ts lib/plot/index.tsx lib/both.js lib/both.d.ts lib/esm.mts lib/look.css web/src/page.ts
    packages/ui/src/index.ts packages/ui/src/icons/leaf.tsx packages/old/lib/main.js packages/old/extra.js
    one/index.js two/index.js"""


@pytest.mark.parametrize(
    ("importer", "specifier", "expected"),
    [
        ("lib/a.ts", "./soil", "lib/soil.ts"),
        ("lib/a.ts", "./soil.js", "lib/soil.ts"),
        ("lib/a.ts", "./esm.mjs", "lib/esm.mts"),
        ("lib/a.ts", "./plot", "lib/plot/index.tsx"),
        ("lib/plot/a.ts", ".", "lib/plot/index.tsx"),
        ("lib/a.ts", "./both", "lib/both.d.ts"),
        ("lib/a.js", "./both", "lib/both.js"),
        ("lib/a.ts", "./look.css?inline", "lib/look.css"),
        ("lib/a.ts", "./gone", "broken"),
        ("lib/a.ts", "../../outside", "broken"),
        ("a.ts", "@lib/soil", "lib/soil.ts"),
        ("a.ts", "@lib/gone", "broken"),
        ("a.ts", "lib/soil", "lib/soil.ts"),
        ("web/src/a.ts", "@/page", "web/src/page.ts"),
        ("a.ts", "#soil/soil", "lib/soil.ts"),
        ("a.ts", "#pad", "external"),
        ("a.ts", "@farm/ui", "packages/ui/src/index.ts"),
        ("a.ts", "@farm/ui/icons/leaf", "packages/ui/src/icons/leaf.tsx"),
        ("a.ts", "@farm/ui/icons/gone", "broken"),
        ("a.js", "old", "packages/old/lib/main.js"),
        ("a.js", "old/extra", "packages/old/extra.js"),
        ("a.js", "twin", "external"),
        ("one/test/a.js", "twin", "one/index.js"),
        ("a.ts", "node:fs", "external"),
        ("broken/a.ts", "../lib/soil", "lib/soil.ts"),
        ("odd/a.ts", "react", "external"),
    ],
)
def test_a_specifier_means_one_file(importer, specifier, expected):
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in FILES.items()}
    found, is_external = Modules({*texts, *EMPTY.split()}, texts.get).locate(importer, specifier)
    assert (found or ("external" if is_external else "broken")) == expected


def test_exports_are_followed_under_every_name():
    check("""
        --- soil.ts
        export function dig() {}
        function hidden() {}
        export default class Plot { static make() {} }
        export interface Seed { sow(): void }
        export const Seed = { fresh() {} }
        --- index.ts
        export * from "./soil"
        export * from "./index"
        export * as soil from "./soil"
        export { dig as turn, default as Bed } from "./soil"
        --- main.ts
        import Field from "./soil"
        import { turn as t, soil, Bed, Seed, hidden } from "."  //> hidden unresolved (missing_member)
        import * as all from "."
        import { gone } from "./gone"  //> gone unresolved (missing_module)
        import { join } from "node:path"
        t()               //> t static soil.ts:dig
        all.dig()         //> dig static soil.ts:dig
        soil.dig()        //> dig static soil.ts:dig
        new Field()       //> Field static soil.ts:Plot
        Bed.make()        //> Bed static soil.ts:Plot; make static soil.ts:Plot.make
        Seed.fresh()      //> fresh static soil.ts:Seed.fresh
        join("a").trim()  //> join external; trim external
        async function later(seed: Seed) {
          seed.sow()      //> sow static soil.ts:Seed.sow
          const { dig } = await import("./soil")
          dig()           //> dig static soil.ts:dig
        }
    """)


def test_a_name_from_two_star_exports_is_ambiguous():
    check("""
        --- a.ts
        export function dig() {}
        --- b.ts
        export function dig() {}
        --- index.ts
        export * from "./a"
        export * from "./b"
        --- main.ts
        import { dig } from "./index"
        dig()  //> dig ambiguous a.ts:dig b.ts:dig
    """)


def test_commonjs():
    check("""
        --- soil.js
        function dig() {}
        module.exports = { turn: dig, sow() {}, ...require("./tools") }
        --- tools.js
        exports.rake = function () { this.hoe() }  //> hoe static tools.js:hoe
        module.exports.hoe = () => {}
        --- plot.js
        function Plot() { this.clear() }           //> clear static plot.js:Plot.clear
        Plot.prototype.clear = function () { return this }
        module.exports = Plot
        module.exports.count = function () {}
        --- app.js
        var app = (exports = module.exports = {})
        app.use = function use() { this.listen() }  //> listen static app.js:app.listen
        app.listen = function () {}
        --- main.js
        const soil = require("./soil")
        const { turn: t, rake } = require("./soil")
        const Bed = require("./plot")
        soil.sow()                 //> sow static soil.js:sow
        t()                        //> t static soil.js:dig
        rake()                     //> rake static tools.js:rake
        require("./tools").hoe()   //> hoe static tools.js:hoe
        require("./tools").gone()  //> gone unresolved (missing_member)
        soil.gone()                //> gone unresolved (missing_member)
        new Bed().clear().clear()  //> Bed static plot.js:Plot; clear static plot.js:Plot.clear
        Bed.count()                //> count static plot.js:count
        require("./app").listen()  //> listen static app.js:app.listen
        --- modern.mjs
        import soil from "./soil.js"
        soil.turn()                //> turn static soil.js:dig
    """)


def test_global_names():
    check("""
        --- globals.d.ts
        declare function track(): void
        --- more.ts
        export {}
        declare global { function report(): void }
        --- page.js
        function show() {}
        --- main.ts
        export {}
        track(); report()  //> track static globals.d.ts:track; report static more.ts:report
        show()             //> show ambiguous page.js:show (by_name)
        setTimeout(lost)   //> setTimeout external; lost unresolved (undefined_name)
    """)
