// Vite bundles its configuration into node_modules/.vite-temp, which must stay untouched. It falls back to the
// configuration's own folder when that is forbidden, but not when it is read-only.
const files = require("node:fs/promises");
const mkdir = files.mkdir;

files.mkdir = (path, ...rest) =>
  /node_modules\/\.vite-temp\/?$/.test(String(path))
    ? Promise.reject(Object.assign(new Error("node_modules is read-only"), { code: "EACCES" }))
    : mkdir(path, ...rest);
