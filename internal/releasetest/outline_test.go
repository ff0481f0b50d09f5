package releasetest

import (
	"fmt"
	"go/format"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// outline returns the exported API of the module at root, as a txtar of a module that has only declarations.
//
// apidiff compares outlines, not the trees, because it knows a type of another package only by its path.
// For an alias of an internal type, it would object to a move and overlook a lost field. In an outline
// the alias is the type's definition.
func outline(t *testing.T, root string) string {
	exportFiles := map[string]string{}
	var public []string
	listing := output(t, root, nil, "go", "list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Name}} {{.Export}}", "./...")
	for _, line := range lines(listing) {
		words := strings.SplitN(line, " ", 3)
		path, name := words[0], words[1]
		exportFiles[path] = words[2]
		if isOurs(path) && !isInternal(path) && name != "main" {
			public = append(public, path)
		}
	}
	slices.Sort(public)
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportFiles[path])
	})

	archive := "Written by scripts/dev/record-release.sh.\n-- go.mod --\nmodule tokpipe\n\ngo 1.26\n"
	for _, path := range public {
		pkg, err := packages.Import(path)
		must(t, err)
		draft := outlinePackage(pkg)
		source, err := format.Source([]byte(draft))
		if err != nil {
			t.Fatalf("%v\n%s", err, draft)
		}
		archive += fmt.Sprintf("-- %s/api.go --\n%s", strings.TrimPrefix(path, "tokpipe/"), source)
	}
	return archive
}

func isOurs(path string) bool { return strings.HasPrefix(path, "tokpipe/") }

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

type outliner struct {
	pkg *types.Package
	// names has what each type that the outline defines is called there, and queue those yet to be written.
	names   map[*types.TypeName]string
	queue   []*types.TypeName
	imports map[string]bool
	body    strings.Builder
}

func outlinePackage(pkg *types.Package) string {
	o := &outliner{pkg: pkg, names: map[*types.TypeName]string{}, imports: map[string]bool{}}
	var others []types.Object
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if object.Exported() && !o.define(object) {
			others = append(others, object)
		}
	}
	for _, object := range others {
		o.writeObject(object)
	}
	for len(o.queue) > 0 {
		o.writeType(o.queue[0])
		o.queue = o.queue[1:]
	}
	source := "package " + pkg.Name() + "\n"
	for _, path := range slices.Sorted(maps.Keys(o.imports)) {
		source += fmt.Sprintf("import %q\n", path)
	}
	return source + o.body.String()
}

// define queues object if it is a type of the package, or the first alias of a type that has no public name.
func (o *outliner) define(object types.Object) bool {
	_, isType := object.(*types.TypeName)
	named, isNamed := types.Unalias(object.Type()).(*types.Named)
	if !isType || !isNamed {
		return false
	}
	target := named.Obj()
	if target != object && (isPublic(target) || o.names[target] != "") {
		return false
	}
	o.names[target] = object.Name()
	o.queue = append(o.queue, target)
	return true
}

func isPublic(object types.Object) bool {
	return object.Pkg() == nil || object.Exported() && !isInternal(object.Pkg().Path())
}

func (o *outliner) writeObject(object types.Object) {
	name, spelled := object.Name(), o.spell(types.Unalias(object.Type()))
	switch object := object.(type) {
	case *types.Const:
		if strings.HasPrefix(spelled, "untyped ") {
			spelled = ""
		}
		fmt.Fprintf(&o.body, "const %s %s = %s\n", name, spelled, object.Val().ExactString())
	case *types.Var:
		fmt.Fprintf(&o.body, "var %s %s\n", name, spelled)
	case *types.Func:
		fmt.Fprintf(&o.body, "func %s%s { panic(0) }\n", name, strings.TrimPrefix(spelled, "func"))
	case *types.TypeName:
		fmt.Fprintf(&o.body, "type %s = %s\n", name, spelled)
	}
}

func (o *outliner) writeType(name *types.TypeName) {
	named := name.Type().(*types.Named)
	fmt.Fprintf(&o.body, "type %s %s\n", o.spell(named), o.definition(named.Underlying()))
	methods := slices.SortedFunc(named.Methods(), func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) })
	for _, method := range methods {
		if method.Exported() {
			receiver := o.spell(method.Signature().Recv().Type())
			signature := strings.TrimPrefix(o.spell(method.Type()), "func")
			fmt.Fprintf(&o.body, "func (%s) %s%s { panic(0) }\n", receiver, method.Name(), signature)
		}
	}
}

// definition keeps, of a struct's unexported fields, only whether they allow ==.
func (o *outliner) definition(underlying types.Type) string {
	structure, isStruct := underlying.(*types.Struct)
	if !isStruct {
		return o.spell(underlying)
	}
	var shown, hidden string
	for field := range structure.Fields() {
		switch {
		case field.Embedded():
			shown += o.spell(field.Type()) + "\n"
		case field.Exported():
			shown += field.Name() + " " + o.spell(field.Type()) + "\n"
		case !types.Comparable(field.Type()):
			hidden = "_ func()\n"
		}
	}
	return "struct {\n" + shown + hidden + "}"
}

// markedName is a type's name after the path of its package, which spell has put in angle brackets.
var markedName = regexp.MustCompile(`<([\w./-]+)>\.(\w+)`)

// resultName is what the compiler calls an unnamed result of a function that ranges over an iterator.
var resultName = regexp.MustCompile(`#rv\d+ `)

// spell writes a type as the outline's package has to.
func (o *outliner) spell(typ types.Type) string {
	packages := map[string]*types.Package{}
	marked := types.TypeString(typ, func(pkg *types.Package) string {
		packages[pkg.Path()] = pkg
		return "<" + pkg.Path() + ">"
	})
	marked = resultName.ReplaceAllString(marked, "")
	return markedName.ReplaceAllStringFunc(marked, func(name string) string {
		match := markedName.FindStringSubmatch(name)
		return o.nameOf(packages[match[1]].Scope().Lookup(match[2]).(*types.TypeName))
	})
}

func (o *outliner) nameOf(name *types.TypeName) string {
	switch {
	case o.names[name] != "":
		return o.names[name]
	case isPublic(name) && name.Pkg() != o.pkg:
		o.imports[name.Pkg().Path()] = true
		return name.Pkg().Name() + "." + name.Name()
	case name.IsAlias():
		return o.spell(types.Unalias(name.Type()))
	}
	// Users cannot name this type, but they can reach its fields and methods.
	o.names[name] = name.Pkg().Name() + "_" + name.Name()
	o.queue = append(o.queue, name)
	return o.names[name]
}
