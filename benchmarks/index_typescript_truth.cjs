// The TypeScript compiler's answer for each call in a package whose site names the callee.
// Usage: node index_typescript_truth.cjs COMPILER ROOT FILE...
// Prints [{path, line, column, name, targets: [[path, line]]}]; no targets means a definition outside the files.
const path = require("path");
const [compiler, root, ...files] = process.argv.slice(2);
const ts = require(compiler);

const given = ts.readConfigFile(path.join(root, "tsconfig.json"), ts.sys.readFile).config ?? {};
const own = ts.parseJsonConfigFileContent(given, ts.sys, root).options;
const program = ts.createProgram(files.map((file) => path.join(root, file)), {
  ...own,
  allowJs: true,
  strict: true,
  noEmit: true,
  types: [],
  lib: undefined,
  jsx: ts.JsxEmit.Preserve,
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
});
const checker = program.getTypeChecker();
const inside = new Set(files);

function place(node) {
  const source = node.getSourceFile();
  const { line, character } = source.getLineAndCharacterOfPosition(node.getStart());
  const before = source.text.slice(node.getStart() - character, node.getStart());
  return { path: path.relative(root, source.fileName), line: line + 1, column: [...before].length };
}

function calledName(node) {
  if (!ts.isCallExpression(node) && !ts.isNewExpression(node)) return undefined;
  const name = ts.isPropertyAccessExpression(node.expression) ? node.expression.name : node.expression;
  return ts.isIdentifier(name) || ts.isPrivateIdentifier(name) ? name : undefined;
}

// Parameters and a function's own variables are not symbols of the index, unless they are bound to a function.
function isLocalValue(declaration) {
  if (ts.isParameter(declaration)) return !ts.isParameterPropertyDeclaration(declaration, declaration.parent);
  if (!ts.isVariableDeclaration(declaration) && !ts.isBindingElement(declaration)) return false;
  const value = ts.isVariableDeclaration(declaration) && declaration.initializer;
  return !(value && ts.isFunctionLike(value)) && Boolean(ts.findAncestor(declaration, ts.isFunctionLike));
}

const calls = [];
function visit(node) {
  const name = calledName(node);
  let symbol = name && checker.getSymbolAtLocation(name);
  // In `{ dig }` the property only passes on what `dig` is.
  if (symbol?.valueDeclaration && ts.isShorthandPropertyAssignment(symbol.valueDeclaration)) {
    symbol = checker.getShorthandAssignmentValueSymbol(symbol.valueDeclaration);
  }
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const declarations = symbol?.declarations ?? [];
  if (declarations.length && !declarations.some(isLocalValue)) {
    const places = declarations.map((declaration) => place(ts.getNameOfDeclaration(declaration) ?? declaration));
    const targets = places.filter((at) => inside.has(at.path)).map((at) => [at.path, at.line]);
    calls.push({ ...place(name), name: name.text, targets });
  }
  ts.forEachChild(node, visit);
}
for (const file of files) visit(program.getSourceFile(path.join(root, file)));
console.log(JSON.stringify(calls));
