package admin

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/call/fault"
	"github.com/seawall-go/seawall/internal/hidden"
)

func (c *Config) state(w http.ResponseWriter, _ *http.Request) {
	gates, guards, faults := map[string]any{}, map[string]any{}, map[string]fault.Progress{}
	for name, gate := range c.Gates {
		gates[name] = gate.Stats()
	}
	for name, guard := range c.Guards {
		guards[name] = guard.Stats()
		if progress, ok := hidden.Of(guard).Fault(); ok {
			faults[name] = progress
		}
	}
	sections := map[string]any{"faults": faults}
	if more := *hidden.Of(c); more != nil {
		maps.Copy(sections, more())
	}
	sections["ready"], sections["inbound"], sections["outbound"] = c.Ready == nil || c.Ready(), gates, guards
	writeJSON(w, sections)
}

func writeJSON(w http.ResponseWriter, v any) {
	text, err := json.MarshalIndent(plain(reflect.ValueOf(v)), "", "  ")
	if err != nil {
		say(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(append(text, '\n')) // If the client has gone, there is nobody to tell.
}

var wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// plain spells v as a policy file would, with keys in snake case and times with
// their units. Unlike a policy file, it keeps the fields that are zero.
func plain(v reflect.Value) any {
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil() {
		return nil
	}
	switch value := v.Interface().(type) {
	case time.Duration:
		return value.String()
	case error:
		return value.Error()
	case encoding.TextMarshaler:
		return value
	}
	object := map[string]any{}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return plain(v.Elem())
	case reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = plain(v.Index(i))
		}
		return list
	case reflect.Map:
		for key, value := range v.Seq2() {
			object[fmt.Sprint(key)] = plain(value)
		}
	case reflect.Struct:
		for _, f := range reflect.VisibleFields(v.Type()) {
			if value, err := v.FieldByIndexErr(f.Index); err == nil && f.IsExported() && !f.Anonymous {
				object[strings.ToLower(wordBreak.ReplaceAllString(f.Name, "${1}_$2"))] = plain(value)
			}
		}
	default:
		return v.Interface()
	}
	return object
}
