// The answer of go/types for each call in a module whose site names the callee.
// Usage: go run index_go_truth.go MODULE ROOT
// Prints [{path, line, column, name, targets: [[path, line]]}]; no targets means a definition outside the module.
package main

import (
	"encoding/json"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

type call struct {
	Path    string  `json:"path"`
	Line    int     `json:"line"`
	Column  int     `json:"column"`
	Name    string  `json:"name"`
	Targets [][]any `json:"targets"`
}

type loader struct {
	module, root string
	positions    *token.FileSet
	standard     types.Importer
	packages     map[string]*types.Package
	calls        []call
}

func (l *loader) Import(path string) (*types.Package, error) {
	if path != l.module && !strings.HasPrefix(path, l.module+"/") {
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") {
			return nil, fs.ErrNotExist
		}
		return l.standard.Import(path)
	}
	if l.packages[path] == nil {
		found, err := build.ImportDir(l.root+strings.TrimPrefix(path, l.module), 0)
		if err != nil {
			return nil, err
		}
		l.packages[path], _, _ = l.check(path, found.Dir, found.GoFiles)
	}
	return l.packages[path], nil
}

func (l *loader) check(path, folder string, names []string) (*types.Package, []*ast.File, *types.Info) {
	var files []*ast.File
	for _, name := range names {
		if file, err := parser.ParseFile(l.positions, filepath.Join(folder, name), nil, 0); err == nil {
			files = append(files, file)
		}
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	// Other modules are absent, so errors are expected. Calls that they leave untyped have no answer.
	settings := types.Config{Importer: l, Error: func(error) {}}
	checked, _ := settings.Check(path, l.positions, files, info)
	return checked, files, info
}

func calledName(callee ast.Expr) *ast.Ident {
	switch node := callee.(type) {
	case *ast.Ident:
		return node
	case *ast.SelectorExpr:
		return node.Sel
	case *ast.IndexExpr:
		return calledName(node.X)
	case *ast.IndexListExpr:
		return calledName(node.X)
	}
	return nil
}

func (l *loader) record(name *ast.Ident, used types.Object) {
	variable, isVariable := used.(*types.Var)
	if used == nil || isVariable && !variable.IsField() && used.Parent() != used.Pkg().Scope() {
		return
	}
	at := l.positions.PositionFor(name.Pos(), false)
	text, _ := os.ReadFile(at.Filename)
	column := utf8.RuneCount(text[at.Offset-at.Column+1 : at.Offset])
	found := call{strings.TrimPrefix(at.Filename, l.root+"/"), at.Line, column, name.Name, [][]any{}}
	target := l.positions.PositionFor(used.Pos(), false)
	if path := strings.TrimPrefix(target.Filename, l.root+"/"); path != target.Filename {
		found.Targets = append(found.Targets, []any{path, target.Line})
	}
	l.calls = append(l.calls, found)
}

func (l *loader) visit(folder string, _ fs.DirEntry, _ error) error {
	if filepath.Base(folder) == "testdata" {
		return fs.SkipDir
	}
	found, err := build.ImportDir(folder, 0)
	if err != nil {
		return nil
	}
	path := l.module + strings.TrimPrefix(folder, l.root)
	for _, names := range [][]string{append(found.GoFiles, found.TestGoFiles...), found.XTestGoFiles} {
		_, files, info := l.check(path, folder, names)
		for _, file := range files {
			ast.Inspect(file, func(node ast.Node) bool {
				if site, isCall := node.(*ast.CallExpr); isCall && calledName(site.Fun) != nil {
					l.record(calledName(site.Fun), info.Uses[calledName(site.Fun)])
				}
				return true
			})
		}
	}
	return nil
}

func main() {
	build.Default.CgoEnabled = false
	l := &loader{module: os.Args[1], root: os.Args[2], positions: token.NewFileSet()}
	l.standard = importer.ForCompiler(l.positions, "source", nil)
	l.packages = map[string]*types.Package{}
	filepath.WalkDir(l.root, l.visit)
	json.NewEncoder(os.Stdout).Encode(l.calls)
}
