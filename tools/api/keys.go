package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// keysOf returns the promises of both file formats, from the command's own schemas.
func keysOf(root string) (lines []string, err error) {
	for _, format := range []string{"policy", "scenario"} {
		cmd := exec.Command("go", "run", "-C", root, "./cmd/seawall", "check", "--schema", fmt.Sprint("--scenario=", format == "scenario"))
		cmd.Stderr = os.Stderr
		text, err := cmd.Output()
		var s schema
		if err == nil {
			err = json.Unmarshal(text, &s)
		}
		if err != nil {
			return nil, fmt.Errorf("the schema of a %s file: %w", format, err)
		}
		for _, key := range s.keys("") {
			lines = append(lines, format+" file, "+strings.TrimPrefix(key, "."))
		}
	}
	return lines, nil
}

// A schema is the part of a JSON Schema that names keys and choices.
type schema struct {
	Properties           map[string]*schema
	AdditionalProperties *schema
	Items                *schema
	AnyOf                []*schema
	Enum                 []string
}

// UnmarshalJSON also takes true and false, the schemas of anything and of nothing.
func (s *schema) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	type plain schema
	return json.Unmarshal(text, (*plain)(s))
}

// keys returns the keys and choices below path. A list of one may be written as
// its item, so the items have the path of the list.
func (s *schema) keys(path string) (lines []string) {
	if s == nil {
		return nil
	}
	for key, value := range s.Properties {
		lines = append(append(lines, path+"."+key), value.keys(path+"."+key)...)
	}
	for _, choice := range s.Enum {
		if choice != "" {
			lines = append(lines, path+": "+choice)
		}
	}
	for _, form := range append(s.AnyOf, s.Items) {
		lines = append(lines, form.keys(path)...)
	}
	return append(lines, s.AdditionalProperties.keys(path+".*")...)
}
