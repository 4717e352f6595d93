package server

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
)

type object = map[string]any

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// describe makes the OpenAPI description of the routes from their own types, so that it cannot differ from them.
func describe(routes []route) object {
	types, paths := schemas{}, map[string]object{}
	for _, r := range routes {
		if paths[r.path] == nil {
			paths[r.path] = object{}
		}
		paths[r.path][strings.ToLower(r.method)] = types.operation(r)
	}
	return object{
		"openapi": "3.0.3",
		"info":    object{"title": "Corbel", "version": path.Base(api.Prefix), "description": "The service that `corbel serve` runs. docs/api.md is the guide."},
		"paths":   paths,
		"components": object{"schemas": types, "securitySchemes": object{
			"token":   object{"type": "http", "scheme": "bearer"},
			"console": object{"type": "apiKey", "in": "cookie", "name": sessionCookie, "description": "Needs the header " + api.ConsoleHeader + "."},
		}},
	}
}

// schemas holds the named types that have been met.
type schemas map[string]object

func (s schemas) operation(r route) object {
	parameters, security := []object{}, []object{}
	for _, match := range pathParameter.FindAllStringSubmatch(r.path, -1) {
		parameters = append(parameters, object{"name": match[1], "in": "path", "required": true, "schema": object{"type": "string"}})
	}
	for _, p := range r.query {
		parameters = append(parameters, object{"name": p.name, "in": "query", "description": p.about, "schema": object{"type": "string"}})
	}
	if !r.needs.public {
		security = append(security, object{"token": []string{}})
	}
	if !r.needs.public && !r.needs.noConsole {
		security = append(security, object{"console": []string{}})
	}
	responses := object{"default": object{"description": "A refusal or a failure.", "content": s.content(reflect.TypeFor[api.Error]())}}
	if content := s.content(r.answer); content == nil {
		responses["204"] = object{"description": "Done."}
	} else {
		responses["200"] = object{"description": "The answer.", "content": content}
	}
	operation := object{"operationId": r.name, "summary": r.summary, "description": r.needs.String(), "parameters": parameters, "security": security, "responses": responses}
	if content := s.content(r.request); content != nil {
		operation["requestBody"] = object{"required": true, "description": fmt.Sprintf("At most %d bytes.", r.limit()), "content": content}
	}
	return operation
}

func (n need) String() string {
	switch {
	case n.public:
		return "Needs no token."
	case n.role == "":
		return "Needs any token."
	case n.run:
		return fmt.Sprintf("Needs %s+run.", n.role)
	case n.about != nil && n.absent == nil:
		return fmt.Sprintf("Needs *=%s.", n.role)
	}
	return fmt.Sprintf("Needs %s.", n.role)
}

func (s schemas) content(body reflect.Type) object {
	switch body {
	case reflect.TypeFor[api.None]():
		return nil
	case reflect.TypeFor[frames]():
		return object{api.FramesType: object{"schema": object{"type": "string", "format": "binary"}}}
	case reflect.TypeFor[plainText]():
		return object{"text/plain": object{"schema": object{"type": "string"}}}
	}
	return object{"application/json": object{"schema": s.of(body)}}
}

func (s schemas) of(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[any]():
		return object{}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "format": "byte"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case reflect.Struct:
		return s.named(t)
	}
	return object{"type": "integer", "format": "int64"}
}

func (s schemas) named(t reflect.Type) object {
	name := t.Name()
	if path.Base(t.PkgPath()) != "api" && t != reflect.TypeFor[api.Holder]() {
		name = "Stored" + name
	}
	if s[name] == nil {
		properties, required := object{}, []string{}
		s[name] = object{"type": "object", "properties": properties}
		for _, field := range reflect.VisibleFields(t) {
			tag := strings.Split(field.Tag.Get("json"), ",")
			if field.Anonymous || !field.IsExported() || tag[0] == "-" {
				continue
			}
			if properties[tag[0]] = s.of(field.Type); !slices.Contains(tag, "omitempty") && !slices.Contains(tag, "omitzero") {
				required = append(required, tag[0])
			}
		}
		if len(required) > 0 {
			s[name]["required"] = required
		}
	}
	return object{"$ref": "#/components/schemas/" + name}
}
