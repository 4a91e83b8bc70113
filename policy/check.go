package policy

import (
	"github.com/seawall-go/seawall/internal/document"
	"github.com/seawall-go/seawall/internal/policyfile"
)

// A Problem is one thing that is wrong with a file. It prints as one line, and has
// these fields:
//
//	File         string // as it was named
//	Line, Column int    // from 1, or 0 for a value that came from no file
//	Key          string // a path such as inbound.api.routes[2].match
//	Message      string // the cause and the mend
type Problem = document.Problem

// Problems is the error of a wrong file: a list of each [Problem].
type Problems = document.Problems

// A Warning is a setting that is legal and harmful. It prints as one line, and has
// the fields of a [Problem] and these:
//
//	Name   string // the kind of warning, by which a file can accept it
//	Policy string // the name of the guard or gate
type Warning = policyfile.Warning

// Check returns the warnings of a policy file in YAML or JSON, or its [Problems].
// The name is for messages. It reads no other file and no secret.
func Check(name string, data []byte) ([]Warning, error) {
	file, err := policyfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	return file.Warnings(), nil
}
