package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
)

func TestSystemdAcceptsTheUnit(t *testing.T) {
	dir := t.TempDir()
	unit := strings.ReplaceAll(string(must(os.ReadFile("../deploy/systemd/seawall.service"))), "/usr/local/bin/seawall", command)
	if err := os.WriteFile(filepath.Join(dir, "seawall.service"), []byte(unit), 0o644); err != nil {
		t.Fatal(err)
	}
	// A wrong key or value is only a warning. Other units of this machine may have some too.
	if said := sh(t, dir, "systemd-analyze verify ./seawall.service 2>&1"); strings.Contains(said, "seawall.service") {
		t.Error(said)
	}
}

// Systemd reports a start as done once ExecStart has begun, and a reload once ExecReload has passed.
func TestTheUnitReportsAWrongFileAtAStartAndAtAReload(t *testing.T) {
	unit := strings.NewReplacer("/usr/local/bin/seawall", command, "/etc/seawall/", "").Replace(string(must(os.ReadFile("../deploy/systemd/seawall.service"))))
	for _, key := range []string{"ExecStartPre", "ExecReload"} {
		_, rest, _ := strings.Cut(unit, "\n"+key+"=")
		line, _, _ := strings.Cut(rest, "\n")
		const script = `for to in http://127.0.0.1:9000 nowhere; do echo "proxy: [{listen: 80, to: '$to'}]" >seawall.yaml; $LINE >/dev/null && echo passed || echo failed; done`
		if got := sh(t, t.TempDir(), script, "LINE="+line); got != "passed\nfailed" {
			t.Errorf("%s=%s, on a right and a wrong file: %q", key, line, got)
		}
	}
}

type probe struct {
	HTTPGet struct{ Path string } `yaml:"httpGet"`
	Timeout int                   `yaml:"timeoutSeconds"`
}

// A manifest has the fields of Kubernetes objects that must agree with the policy.
type manifest struct {
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Grace      int `yaml:"terminationGracePeriodSeconds"`
				Containers []struct {
					Ports []struct {
						Port int `yaml:"containerPort"`
					}
					Liveness  probe `yaml:"livenessProbe"`
					Readiness probe `yaml:"readinessProbe"`
					Lifecycle struct {
						PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
					}
				}
			}
		}
	}
}

func TestTheKubernetesSidecarAgreesWithItsPolicy(t *testing.T) {
	var m manifest // Each object adds its own fields.
	for objects := yaml.NewDecoder(bytes.NewReader(must(os.ReadFile("../deploy/kubernetes/sidecar.yaml")))); ; {
		if err := objects.Decode(&m); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	type route struct {
		Match  string
		Exempt bool
	}
	var policy struct {
		Inbound  map[string]struct{ Routes []route }
		Proxy    []struct{ Listen string }
		Admin    struct{ Listen string }
		Shutdown struct{ Delay, Drain time.Duration }
	}
	effective := sh(t, t.TempDir(), `printf %s "$POLICY" >seawall.yaml && "$SEAWALL" check --strict --effective seawall.yaml`, "SEAWALL="+command, "POLICY="+m.Data["seawall.yaml"])
	if err := yaml.Unmarshal([]byte(effective), &policy); err != nil {
		t.Fatal(err)
	}
	pod := m.Spec.Template.Spec
	service, sidecar := pod.Containers[0], pod.Containers[1]
	for i, listen := range []string{policy.Proxy[0].Listen, policy.Admin.Listen} {
		if want := fmt.Sprint("0.0.0.0:", sidecar.Ports[i].Port); listen != want {
			t.Errorf("it listens on %s, and the pod expects %s", listen, want)
		}
	}
	for path, p := range map[string]probe{"/livez": sidecar.Liveness, "/readyz": sidecar.Readiness, "/healthz": service.Readiness} {
		if p.HTTPGet.Path != path || p.Timeout < 5 {
			t.Errorf("the probe for %s is %+v; a busy pod needs 5s to answer", path, p)
		}
	}
	if routes := policy.Inbound["shop"].Routes; !slices.Contains(routes, route{"GET " + service.Readiness.HTTPGet.Path, true}) {
		t.Errorf("the gate may refuse the service's probe: its routes are %v", routes)
	}
	if stop := int((policy.Shutdown.Delay + policy.Shutdown.Drain).Seconds()); service.Lifecycle.PreStop.Sleep.Seconds < stop || pod.Grace < stop+4 {
		t.Errorf("the proxy takes %ds to stop; the service stays for %ds, and the pod for %ds", stop, service.Lifecycle.PreStop.Sleep.Seconds, pod.Grace)
	}
}
