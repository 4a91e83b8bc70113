package manual_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A library is the packages that a snippet may use without importing them.
type library struct {
	paths    map[string]string // by the name of the package
	exported map[string]bool   // as in outbound.Get
	ours     map[string]bool
}

func readLibrary() library {
	l := library{maps.Clone(foreign), map[string]bool{}, map[string]bool{}}
	list := exec.Command("go", "list", "-C", root, "-f", "{{.Name}}\t{{.ImportPath}}{{range .GoFiles}}\t{{$.Dir}}/{{.}}{{end}}", "./...")
	for line := range strings.Lines(string(must(list.Output()))) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		name, importPath := fields[0], fields[1]
		if name == "main" || strings.Contains(importPath, "/internal/") {
			continue
		}
		l.paths[name], l.ours[name] = importPath, true
		for _, file := range fields[2:] {
			for declared := range must(parser.ParseFile(token.NewFileSet(), file, nil, 0)).Scope.Objects {
				l.exported[name+"."+declared] = true
			}
		}
	}
	return l
}

var qualified = regexp.MustCompile(`\b([a-z]+)\.[A-Z]\w*`)

// checkName requires that what running text names in one of our packages is there.
func (l library) checkName(span excerpt) (faults []fault) {
	for _, m := range qualified.FindAllStringSubmatch(span.text, -1) {
		if l.ours[m[1]] && !l.exported[m[0]] {
			faults = append(faults, fault{span.place, "undefined: " + m[0]})
		}
	}
	return faults
}

// compile builds each snippet as a package of its own, in one run for each module.
// The packages exist only in an overlay, which is written to dir.
func (l library) compile(dir string, snippets []excerpt) (faults []fault) {
	overlay, packages, within := map[string]string{}, map[string][]string{}, map[string][]excerpt{}
	for i, s := range snippets {
		source, err := l.complete(s)
		if err != nil {
			faults = append(faults, faultsIn(s, path.Base(s.page), err)...)
			continue
		}
		module, name := root, fmt.Sprintf("./snippets/%s/line%d", strings.TrimSuffix(s.page, ".md"), s.line)
		if peer.MatchString(source) {
			module = filepath.Join(root, "bench")
		} else if neighbour.MatchString(source) {
			module = filepath.Join(root, "e2e")
		}
		file := filepath.Join(dir, fmt.Sprint(i, ".go"))
		overlay[filepath.Join(module, name, "snippet.go")] = write(file, source)
		packages[module], within[module] = append(packages[module], name), append(within[module], s)
	}
	listing := write(filepath.Join(dir, "overlay.json"), string(must(json.Marshal(map[string]map[string]string{"Replace": overlay}))))
	for module, names := range packages {
		err := run(module, "go", append([]string{"build", "-overlay", listing, "-o", os.DevNull}, names...)...)
		if err == nil {
			continue
		}
		// The compiler heads what it says of a package with the package's name.
		before := len(faults)
		for i, name := range names {
			if said := regexp.MustCompile(regexp.QuoteMeta(name[1:]) + `\n(?:[^#].*\n)+`).FindString(err.Error()); said != "" {
				faults = append(faults, faultsIn(within[module][i], path.Base(within[module][i].page), errors.New(said))...)
			}
		}
		if len(faults) == before {
			faults = append(faults, fault{within[module][0].place, "the snippets cannot be built: " + err.Error()})
		}
	}
	return faults
}

func write(path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		panic(err)
	}
	return path
}

func parse(source string) (*ast.File, error) {
	return parser.ParseFile(token.NewFileSet(), "", source, 0)
}

// complete makes a file of a snippet. A whole file stays as it is. Declarations get
// their imports and what is given. Statements also get a function that returns an error.
func (l library) complete(s excerpt) (string, error) {
	const head = "package snippet\n"
	body := fmt.Sprintf("//line %s:%d\n%s", path.Base(s.page), s.line, s.text)
	if _, err := parse(body); err == nil {
		return body, nil
	}
	if _, err := parse(head + body); err != nil {
		if body, err = enclose(head, body); err != nil {
			return "", err
		}
	}
	imports := ""
	for added := map[string]bool{}; ; {
		missing := must(parse(head + body)).Unresolved
		at := slices.IndexFunc(missing, func(id *ast.Ident) bool { return !added[id.Name] })
		if at < 0 {
			return head + imports + body, nil
		}
		name := missing[at].Name
		added[name] = true
		if importPath, ok := l.paths[name]; ok {
			imports += fmt.Sprintf("import %s %q\n", name, importPath)
		} else if declaration, ok := given[name]; ok {
			body = declaration + "\n" + body
		}
	}
}

// enclose puts statements in a function, and uses the variables that they leave for the reader.
func enclose(head, statements string) (string, error) {
	body := "func _() error {\n" + statements
	file, err := parse(head + body + "}")
	if err != nil {
		return "", err
	}
	for _, statement := range file.Decls[0].(*ast.FuncDecl).Body.List {
		if assign, ok := statement.(*ast.AssignStmt); ok && assign.Tok == token.DEFINE {
			for _, left := range assign.Lhs {
				if id, ok := left.(*ast.Ident); ok && id.Name != "_" {
					body += "_ = " + id.Name + "\n"
				}
			}
		}
	}
	return body + "return nil\n}\n", nil
}
