// Records the compared values and the lines of each test file, and a report for a run that stops early.
const { appendFileSync, writeFileSync } = require("node:fs");
const { inspect } = require("node:util");
const { out } = require("./order.json");

const append = (name, record) => appendFileSync(`${out}/${name}`, JSON.stringify(record) + "\n");

// Each line belongs to the shortest statement that spans it.
function linesRun({ statementMap, s: counts }) {
  const length = ([, { start, end }]) => end.line - start.line;
  const ran = new Map();
  for (const [id, { start, end }] of Object.entries(statementMap).sort((a, b) => length(b) - length(a))) {
    for (let line = start.line; line <= end.line; line++) {
      const known = ran.get(line);
      const first = line === start.line;
      ran.set(line, { first: first || known?.first, hit: counts[id] > 0 || (first && known?.first && known.hit) });
    }
  }
  return [...ran].filter(([, { hit }]) => hit).map(([line]) => line);
}

module.exports = class {
  onTestResult({ path }, { testResults, coverage }) {
    for (const { ancestorTitles, title, failureDetails } of testResults) {
      const compared = failureDetails?.[0]?.matcherResult;
      if (compared && "expected" in compared && "actual" in compared) {
        const name = [...ancestorTitles, title].join(" > ");
        append("compared", [path, name, inspect(compared.expected), inspect(compared.actual)]);
      }
    }
    if (coverage) {
      const files = Object.entries(coverage).map(([file, counted]) => [file, linesRun(counted.data ?? counted)]);
      append("lines-jest", [path, Object.fromEntries(files)]);
    }
  }

  // With --bail, Jest exits before it writes its own.
  onRunComplete(_, { testResults: files }) {
    const testResults = files.map(({ testFilePath: name, failureMessage: message, testResults: assertionResults }) => ({
      name,
      message,
      status: message ? "failed" : "passed",
      assertionResults: assertionResults.map((result) => ({ ...result, failureDetails: [] })),
    }));
    writeFileSync(`${out}/report.json`, JSON.stringify({ testResults }));
  }
};
