from tests.support.checking import table

QUEUE = "ambiguous_reference confirm"
SCRIPTS = """
--- soil.ts
export interface Tool {
  use(plot: string): void;
}
export class Plot {
  constructor(public size: number) {}
  water(litres: number) {}
}
export function dig(depth: number) {}
export default function rake(width: number) {}
--- index.ts
export { dig as till } from './soil';
--- work.ts
import comb, { Plot, Tool } from './soil';
import { till } from './index';
export class Spade implements Tool {
  use(plot: string) {}
}
export class Bed extends Plot {
  constructor() { super(1); }
}
till(1);
comb(2);
new Plot(3).water(4);
--- old.js
function sow(seed) {}
module.exports = { sow };
--- main.js
const { sow } = require('./old');
sow(1);
"""

test_typescript = table(
    "symbols.rules",
    SCRIPTS,
    {
        "required parameter": (
            {"soil.ts": ("depth: number", "depth: number, b: string")},
            "missing_sync block work.ts:9",
        ),
        "optional parameter": ({"soil.ts": ("depth: number", "depth: number, b?: string")}, ""),
        "default export": ({"soil.ts": ("width: number", "")}, "missing_sync block work.ts:10"),
        "default export removed": (
            {"soil.ts": ("export default ", "export ")},
            "unresolved_import block work.ts:1; dangling_reference block work.ts:10",
        ),
        "constructor": (
            {"soil.ts": ("size: number", "size: number, b: string")},
            "missing_sync block work.ts:7; missing_sync block work.ts:11",
        ),
        "method renamed": ({"soil.ts": ("water(", "soak(")}, "dangling_reference block work.ts:11"),
        "no longer exported": (
            {"soil.ts": ("export function dig", "function dig")},
            "unresolved_import block index.ts:1; unresolved_import block work.ts:2; dangling_reference block work.ts:9",
        ),
        "interface method added": ({"soil.ts": ("void;", "void;\n  mend(): void;")}, "missing_sync block work.ts:3"),
        "optional method added": ({"soil.ts": ("void;", "void;\n  mend?(): void;")}, ""),
        "an implementation may ignore arguments": ({"soil.ts": ("plot: string", "plot: string, day: number")}, ""),
        "but not need more": ({"soil.ts": ("plot: string", "")}, "missing_sync block work.ts:4"),
        "wrong on purpose": ({"work.ts": ("till(1);", "// @ts-expect-error\ntill();")}, ""),
        "JavaScript may leave it out": ({"old.js": ("seed", "seed, depth")}, f"{QUEUE} main.js:2"),
        "JavaScript export removed": (
            {"old.js": "function plant(seed) {}\nmodule.exports = { plant };\n"},
            "unresolved_import block main.js:1; dangling_reference block main.js:2",
        ),
    },
)

GO = """
--- go.mod
module example.com/farm
--- soil/soil.go
package soil

type Tool interface {
	Use(plot string)
}

type Plot struct{ Size int }

func Dig(depth int) int { return depth }
--- soil/spade.go
package soil

type Spade struct{}

func (s *Spade) Use(plot string) {}

var _ Tool = (*Spade)(nil)
--- main.go
package main

import "example.com/farm/soil"

func main() {
	n := soil.Dig(1)
	_ = soil.Plot{Size: n}
}
"""
SOIL = "soil/soil.go"
MEND = {SOIL: ("Use(plot string)", "Use(plot string)\n\tMend()")}

test_go = table(
    "symbols.rules",
    GO,
    {
        "parameter added": ({SOIL: ("depth int", "depth, width int")}, "missing_sync block main.go:6"),
        "variadic parameter added": ({SOIL: ("depth int", "depth int, more ...int")}, ""),
        "result added": (
            {SOIL: ("int { return depth", "(int, error) { return depth, nil")},
            "missing_sync block main.go:6",
        ),
        "renamed": ({SOIL: ("func Dig", "func Till")}, "dangling_reference block main.go:6"),
        "moved within the package": (
            {SOIL: ("func Dig", "func till"), "soil/dig.go": "package soil\n\nfunc Dig(d int) int { return d }\n"},
            "",
        ),
        "field renamed": ({SOIL: ("Size", "Area")}, "dangling_reference block main.go:7"),
        "interface method added": (MEND, "missing_sync block soil/spade.go:3 ~ Mend"),
        "implemented by chance": ({**MEND, "soil/spade.go": ("var _ Tool = (*Spade)(nil)", "")}, QUEUE),
        "implementation changed": ({"soil/spade.go": ("plot string", "")}, "missing_sync block soil/spade.go:3"),
    },
)

JAVA = """
--- Soil.java
class Soil { void dig(int depth) {} }
--- Work.java
class Work { void day(Soil soil) { soil.dig(1); } }
"""

test_other_languages_never_block = table(
    "symbols.rules",
    JAVA,
    {
        "parameter added": ({"Soil.java": ("int depth", "int depth, int width")}, f"{QUEUE} Work.java:1"),
        "renamed": ({"Soil.java": ("dig", "till")}, f"{QUEUE} Work.java:1"),
        "body changed": ({"Soil.java": ("{}", "{ return; }")}, ""),
    },
)
