// A coverage provider that needs nothing installed: it has each statement note that it ran, for each test file.
import { appendFileSync, readFileSync } from "node:fs";
import { SourceMap } from "node:module";

const BODIES = ["Program", "BlockStatement", "StaticBlock", "SwitchCase"];
const isNode = (value) => typeof value?.type === "string";

// The nodes that get a note, each with the end of the part that is its own: nested bodies have their own notes.
function* probes(node) {
  if (BODIES.includes(node.type)) {
    const statements = (node.body ?? node.consequent).filter((inner) => !inner.directive);
    for (const statement of statements.filter(({ type }) => type !== "ImportDeclaration")) yield [statement, "before"];
  } else if (node.type === "ArrowFunctionExpression" && node.expression) {
    yield [node.body, "expression"];
  }
  for (const inner of Object.values(node).flat().filter(isNode)) yield* probes(inner);
}

function ownEnd(node) {
  if (BODIES.includes(node.type)) return node.start;
  let end = node.end;
  for (const inner of Object.values(node).flat().filter(isNode)) {
    // Asked once: twice would double the time with each level of nesting.
    const own = ownEnd(inner);
    if (own < inner.end) end = Math.min(end, own);
  }
  return end;
}

// The place of the last of the sorted numbers that is at most `value`.
function floorIn(sorted, value) {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    [low, high] = sorted[middle] <= value ? [middle, high] : [low, middle - 1];
  }
  return low;
}

function instrument(code, file, context) {
  const map = new SourceMap(JSON.parse(JSON.stringify(context.getCombinedSourcemap())));
  const starts = [0, ...[...code.matchAll(/\n/g)].map((found) => found.index + 1)];
  const lineOf = (offset) => {
    const line = floorIn(starts, offset);
    return (map.findEntry(line, offset - starts[line]).originalLine ?? line) + 1;
  };
  const insertions = [];
  for (const [node, place] of probes(context.parse(code))) {
    const span = [file, lineOf(node.start), lineOf(Math.max(node.start, ownEnd(node) - 1))];
    const note = `(globalThis.__patchdiff ??= new Set()).add(${JSON.stringify(JSON.stringify(span))})`;
    if (place === "before") insertions.push([node.start, `;${note};`]);
    else insertions.push([node.start, `(${note}, `], [node.end, ")"]);
  }
  let [done, from] = ["", 0];
  for (const [offset, text] of insertions.sort((a, b) => a[0] - b[0])) {
    [done, from] = [done + code.slice(from, offset) + text, offset];
  }
  // No line moves, so the source map stays good for lines.
  return { code: done + code.slice(from), map: null };
}

function getProvider() {
  const order = JSON.parse(readFileSync(new URL("order.json", import.meta.url), "utf8"));
  const nothing = () => {};
  let vitest;
  return {
    name: "patchdiff",
    initialize: (given) => void (vitest = given),
    resolveOptions: () => vitest.config.coverage,
    clean: nothing,
    generateCoverage: nothing,
    reportCoverage: nothing,
    onFileTransform(code, id, context) {
      const file = id.split("?")[0];
      if (file.startsWith(`${order.tree}/`) && !file.includes("/node_modules/")) return instrument(code, file, context);
    },
    onAfterSuiteRun({ coverage, testFiles }) {
      const lines = {};
      for (const [file, first, last] of (coverage ?? []).map((span) => JSON.parse(span))) {
        for (let line = first; line <= Math.max(first, last); line++) (lines[file] ??= []).push(line);
      }
      const test = testFiles?.length === 1 ? testFiles[0] : "";
      appendFileSync(`${order.out}/lines-vitest`, JSON.stringify([test, lines]) + "\n");
    },
  };
}

function takeCoverage() {
  const spans = [...(globalThis.__patchdiff ?? [])];
  globalThis.__patchdiff?.clear();
  return spans;
}

export default { getProvider, takeCoverage };
