// Facts about Go, from go/ast. ../facts.rs gives the format.
package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"log"
	"os"
	"regexp"
	"strings"
)

type facts = map[string]any

var unfinished = regexp.MustCompile(`(?i)^panic\(.*(not.?implemented|unimplemented|todo)`)

type reader struct{ files *token.FileSet }

func (r reader) offset(at token.Pos) int { return r.files.PositionFor(at, false).Offset }

func (r reader) span(node ast.Node) [2]int {
	return [2]int{r.offset(node.Pos()), r.offset(node.End())}
}

func (r reader) insert(at token.Pos, text string) []any {
	return []any{r.offset(at), r.offset(at), text}
}

func (r reader) print(node ast.Node) string {
	var text strings.Builder
	if err := printer.Fprint(&text, token.NewFileSet(), node); err != nil {
		log.Fatal(err)
	}
	return text.String()
}

func (r reader) named(node ast.Node, name *ast.Ident, contract string) facts {
	return facts{"contract": contract, "span": r.span(node), "name": r.span(name), "hide": r.insert(name.Pos(), "x")}
}

// list gives the spans of the fields that have at most one name, and of the types of all.
func (r reader) list(fields []*ast.Field) (items, types [][2]int) {
	items, types = [][2]int{}, [][2]int{}
	for _, field := range fields {
		if len(field.Names) <= 1 {
			items = append(items, r.span(field))
		}
		if _, isFunction := field.Type.(*ast.FuncType); !isFunction {
			types = append(types, r.span(field.Type))
		}
	}
	return items, types
}

func (r reader) function(node *ast.FuncDecl) facts {
	bare := *node
	bare.Body = nil
	found := r.named(node, node.Name, r.print(&bare))
	params := node.Type.Params
	found["params"], found["types"] = r.list(params.List)
	found["add_param"] = r.insert(params.Opening+1, "added int, ")
	if len(params.List) > 0 && len(params.List[0].Names) == 0 {
		found["add_param"] = r.insert(params.Opening+1, "int, ")
	}
	if results := node.Type.Results; results != nil && len(results.List) > 0 {
		found["result"] = r.span(results.List[0].Type)
	}
	if body := node.Body; body != nil {
		found["body"] = r.span(body)
		found["placeholder"] = len(body.List) > 0 && unfinished.MatchString(r.print(body.List[len(body.List)-1]))
	}
	return found
}

func (r reader) namedType(whole ast.Node, spec *ast.TypeSpec) facts {
	found := r.named(whole, spec.Name, "type "+r.print(spec))
	var list *ast.FieldList
	added := "Added int;"
	switch body := spec.Type.(type) {
	case *ast.StructType:
		list = body.Fields
	case *ast.InterfaceType:
		list, added = body.Methods, "Added();"
	default:
		found["types"] = [][2]int{r.span(body)}
		return found
	}
	var exported []*ast.Field
	for _, field := range list.List {
		if len(field.Names) > 0 && field.Names[0].IsExported() {
			exported = append(exported, field)
		}
	}
	found["members"], found["types"] = r.list(exported)
	found["add_member"] = r.insert(list.Opening+1, added)
	return found
}

func (r reader) value(whole ast.Node, keyword token.Token, spec *ast.ValueSpec) facts {
	found := r.named(whole, spec.Names[0], keyword.String()+" "+spec.Names[0].Name)
	if spec.Type != nil {
		found["contract"] = found["contract"].(string) + " " + r.print(spec.Type)
		found["types"] = [][2]int{r.span(spec.Type)}
	}
	return found
}

func (r reader) hasPublicReceiver(node *ast.FuncDecl) bool {
	return node.Recv == nil || ast.IsExported(strings.TrimLeft(r.print(node.Recv.List[0].Type), "*"))
}

func (r reader) file(file *ast.File) []facts {
	found := []facts{}
	for _, node := range file.Decls {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Name.IsExported() && r.hasPublicReceiver(node) {
				found = append(found, r.function(node))
			}
		case *ast.GenDecl:
			for _, spec := range node.Specs {
				var whole ast.Node = node
				if node.Lparen.IsValid() {
					whole = spec
				}
				if named, ok := spec.(*ast.TypeSpec); ok && named.Name.IsExported() {
					found = append(found, r.namedType(whole, named))
				} else if value, ok := spec.(*ast.ValueSpec); ok && value.Names[0].IsExported() {
					found = append(found, r.value(whole, node.Tok, value))
				}
			}
		}
	}
	return found
}

func main() {
	var inputs []struct{ Path, Text string }
	if err := json.NewDecoder(os.Stdin).Decode(&inputs); err != nil {
		log.Fatal(err)
	}
	outputs := []facts{}
	for _, input := range inputs {
		r := reader{token.NewFileSet()}
		file, err := parser.ParseFile(r.files, input.Path, input.Text, parser.SkipObjectResolution)
		if err != nil {
			log.Printf("skipped: %v", err)
		} else if !strings.Contains(input.Text[:r.offset(file.Package)], "//go:build ignore") {
			outputs = append(outputs, facts{"path": input.Path, "declarations": r.file(file)})
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(outputs); err != nil {
		log.Fatal(err)
	}
}
