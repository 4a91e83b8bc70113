package main

import (
	"errors"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/seawall-go/seawall"

// exportsOf returns the promises of each package that another module can import.
func exportsOf(root string) (lines []string, err error) {
	loaded, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the module does not compile")
	}
	for _, p := range loaded {
		if p.Name != "main" && !isInternal(p.Types) {
			lines = append(lines, describe(p.Types)...)
		}
	}
	return lines, nil
}

func isInternal(p *types.Package) bool {
	return slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

// nameOf hides where an internal package lies, which is no promise.
func nameOf(p *types.Package) string {
	switch {
	case isInternal(p):
		return "internal"
	case p.Path() == module:
		return p.Name()
	}
	return strings.TrimPrefix(p.Path(), module+"/")
}

type describer struct {
	pkg   *types.Package
	lines []string
}

func describe(pkg *types.Package) []string {
	d := describer{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			d.add("const %s %s = %s", name, d.spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			d.add("var %s %s", name, d.spell(object.Type()))
		case *types.Func:
			d.add("func %s%s%s", name, d.typeParams(object.Type()), d.signature(object))
		case *types.TypeName:
			d.typeName(object)
		}
	}
	return d.lines
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, "pkg "+nameOf(d.pkg)+", "+fmt.Sprintf(format, args...))
}

// typeName looks through an alias, since the type behind it is promised too.
func (d *describer) typeName(object *types.TypeName) {
	t := object.Type()
	head := "type " + object.Name() + d.typeParams(t)
	if target, ok := types.Unalias(t).(*types.Named); object.IsAlias() && (!ok || target.Obj().Pkg() == nil || !isInternal(target.Obj().Pkg())) {
		d.add("%s = %s", head, d.spell(types.Unalias(t)))
	}
	switch under := t.Underlying().(type) {
	case *types.Struct:
		d.structure(head, t, under)
	case *types.Interface:
		// Users implement it, so even a new method breaks them. Hence one line for all.
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name()+d.signature(m))
		}
		d.add("%s interface { %s }", head, strings.Join(methods, "; "))
		return
	default:
		d.add("%s %s", head, d.spell(under))
	}
	ofValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method := m.Obj(); method.Exported() {
			receiver := "method"
			if ofValue.Lookup(nil, method.Name()) == nil {
				receiver = "pointer method"
			}
			d.add("%s, %s %s%s", head, receiver, method.Name(), d.signature(method))
		}
	}
}

func (d *describer) structure(head string, t types.Type, s *types.Struct) {
	d.add("%s struct", head)
	var own []string
	for f := range s.Fields() {
		if f.Exported() {
			own = append(own, f.Name())
		}
	}
	if len(own) > 0 && types.Comparable(t) { // One with no such field is a handle, and no value.
		d.add("%s, comparable", head)
	}
	if len(own) == s.NumFields() { // A literal need not name them, so they can neither grow nor move.
		d.add("%s, unkeyed {%s}", head, strings.Join(own, ", "))
	}
	d.fields(head, "field", s)
}

// fields follows embedded structs, whose fields are within reach even if they are not exported themselves.
func (d *describer) fields(head, kind string, s *types.Struct) {
	for f := range s.Fields() {
		if f.Exported() {
			d.add("%s, %s %s %s", head, kind, f.Name(), d.spell(f.Type()))
		}
		t := f.Type()
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		if inner, ok := t.Underlying().(*types.Struct); ok && f.Embedded() && inner != s {
			d.fields(head, "promoted field", inner)
		}
	}
}

func (d *describer) typeParams(t types.Type) string {
	generic, ok := t.(interface{ TypeParams() *types.TypeParamList })
	if !ok || generic.TypeParams().Len() == 0 {
		return ""
	}
	var params []string
	for p := range generic.TypeParams().TypeParams() {
		params = append(params, p.Obj().Name()+" "+d.spell(p.Constraint()))
	}
	return "[" + strings.Join(params, ", ") + "]"
}

func (d *describer) signature(f types.Object) string {
	return strings.TrimPrefix(d.spell(f.Type()), "func")
}

func (d *describer) spell(t types.Type) string {
	return types.TypeString(unnamed(t), func(p *types.Package) string {
		if p == d.pkg {
			return ""
		}
		return nameOf(p)
	})
}

// unnamed drops the names of a function's parameters and results, which are no promise.
func unnamed(t types.Type) types.Type {
	signature, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}
