package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	var policy struct {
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
	if stop := int((policy.Shutdown.Delay + policy.Shutdown.Drain).Seconds()); service.Lifecycle.PreStop.Sleep.Seconds < stop || pod.Grace < stop+4 {
		t.Errorf("the proxy takes %ds to stop; the service stays for %ds, and the pod for %ds", stop, service.Lifecycle.PreStop.Sleep.Seconds, pod.Grace)
	}
}
