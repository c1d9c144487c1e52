// Runs the files in the order's order.
const ranks = new Map(require("./order.json").files.map((file, rank) => [file, rank]));

module.exports = class {
  sort(tests) {
    return [...tests].sort((a, b) => ranks.get(a.path) - ranks.get(b.path));
  }

  cacheResults() {}
};
