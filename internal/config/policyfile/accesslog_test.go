package policyfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnAccessLogNeedsAPlaceAndAShare(t *testing.T) {
	for written, want := range map[string]string{
		"{to: STDOUT}":             "{stdout 1}",
		"Access.log":               "{Access.log 1}",
		"{to: stderr, sample: 5%}": "{stderr 0.05}",
		"{sample: 5%}":             "access_log.to: it is missing",
		"{to: off}":                "would be the name of a file",
		"{to: stdout, sample: 0}":  "access_log.sample: ",
		"{to: stdout, sample: 10}": "access_log.sample: ",
	} {
		_, file, err := Read("seawall.yaml", []byte("access_log: "+written))
		if got := fmt.Sprint(file.AccessLog, err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", written, got, want)
		}
	}
}
