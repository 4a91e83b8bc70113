package policyfile

import (
	"strings"

	"github.com/seawall-go/seawall/internal/check"
)

// The destinations of an access log that are no files.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

// AccessLog holds the settings of the proxy's access log, which has a line of JSON for each request.
type AccessLog struct {
	// To is stdout, stderr or the path of a file. Empty means no access log.
	To string `file:",short"`
	// Sample is the share of requests that get a line, such as 10%. One that fails or is
	// refused always gets one. Zero means all.
	Sample float64
}

// Resolve returns a copy of a with its defaults filled in, and an error that
// lists every wrong field. It opens no file.
func (a AccessLog) Resolve() (AccessLog, error) {
	if a == (AccessLog{}) {
		return a, nil
	}
	var p check.Problems
	switch word := strings.ToLower(a.To); word {
	case Stdout, Stderr:
		a.To = word
	case "":
		p.Add("To", "it is missing, so nothing is logged; write stdout or the path of a file")
	case "on", "off", "true", "false", "yes", "no", "none", "-":
		p.Add("To", "%q would be the name of a file; write stdout or a path, or leave access_log out for no log", a.To)
	}
	a.Sample = p.Ratio("Sample", a.Sample, 1, 1)
	return a, p.Err()
}
