package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheStacksAndHTTPLinkNoThirdPartyCode(t *testing.T) {
	list := exec.Command("go", "list", "-C", "..", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./inbound", "./outbound", "./seawallhttp")
	for linked := range strings.FieldsSeq(string(must(list.Output()))) {
		if linked != module {
			t.Errorf("they link %s", linked)
		}
	}
}
