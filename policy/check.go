package policy

import (
	"github.com/seawall-go/seawall/internal/document"
	"github.com/seawall-go/seawall/internal/policyfile"
)

// A Problem is one thing that is wrong with a file. It has the fields File, Line,
// Column, Key and Text, which gives the cause and the mend.
type Problem = document.Problem

// Problems is the error of a wrong file: a list of each [Problem].
type Problems = document.Problems

// A Warning is a setting that is legal and harmful. It is a [Problem] that also has
// the Name by which a file can accept it, and the name of its Policy.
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
