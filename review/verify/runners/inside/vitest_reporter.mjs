// Runs the files in the order's order, and records the compared values, which the JSON report leaves out.
import { appendFileSync, readFileSync } from "node:fs";

const order = JSON.parse(readFileSync(new URL("order.json", import.meta.url), "utf8"));
const ranks = new Map(order.files.map((file, rank) => [file, rank]));
const rankOf = (spec) => ranks.get(spec.moduleId ?? spec[1]) ?? ranks.size;

function record(file, task, names) {
  const error = task.result?.errors?.[0];
  if (error?.expected !== undefined && error.expected !== error.actual) {
    const compared = [file, names.join(" > "), String(error.expected), String(error.actual)];
    appendFileSync(`${order.out}/compared`, JSON.stringify(compared) + "\n");
  }
  for (const inner of task.tasks ?? []) record(file, inner, [...names, inner.name]);
}

export default class {
  onInit(vitest) {
    this.vitest = vitest;
    if (!ranks.size) return;
    vitest.config.sequence.sequencer = class {
      shard = (specs) => specs;
      sort = (specs) => [...specs].sort((a, b) => rankOf(a) - rankOf(b));
    };
  }

  // Vitest 3 renamed this hook, and calls both.
  onFinished() {
    for (const file of this.vitest.state.getFiles()) record(file.filepath, file, []);
  }

  onTestRunEnd() {
    this.onFinished();
  }
}
