package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheStacksAndHTTPLinkNoThirdPartyCode(t *testing.T) {
	list := exec.Command("go", "list", "-C", "..", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./inbound", "./outbound", "./seawallhttp")
	for module := range strings.FieldsSeq(string(must(list.Output()))) {
		if module != "github.com/seawall-go/seawall" {
			t.Errorf("they link %s", module)
		}
	}
}
