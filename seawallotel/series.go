package seawallotel

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/seawall-go/seawall"
)

// The bounds on labels. A value beyond them, or one that is not UTF-8, counts as other.
const (
	mostPolicies = 1000
	mostValues   = 200 // of one label of one policy
	longestValue = 256
	other        = "other"
)

// A key names a series. The fields that its family has no label for stay zero.
type key struct {
	family        *family
	policy, route string
	detail        string // the value of the family's own label
	priority      seawall.Priority
	dryRun        bool
}

// A series holds its labels ready for the SDK, since building them allocates.
type series struct {
	family *family
	labels metric.MeasurementOption
	record []metric.RecordOption // labels, as Record takes them
	events atomic.Int64
}

// A table holds every series that has been asked for. The zero value is ready.
type table struct {
	mu     sync.RWMutex
	series map[key]*series
	values map[scope]map[string]string
}

// A scope is a set of values that share a bound.
type scope struct {
	policy string
	label  attribute.Key
}

// get allocates only the first time that a series is asked for.
func (t *table) get(k key) *series {
	t.mu.RLock()
	s := t.series[k]
	t.mu.RUnlock()
	if s == nil {
		return t.add(k)
	}
	return s
}

func (t *table) add(k key) *series {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.series == nil {
		t.series, t.values = map[key]*series{}, map[scope]map[string]string{}
	}
	k.policy = t.admit(scope{label: policyLabel}, k.policy, mostPolicies)
	for _, label := range k.family.labels {
		if text := k.text(label); text != nil {
			*text = t.admit(scope{k.policy, label}, *text, mostValues)
		}
	}
	s := t.series[k]
	if s == nil {
		labels := metric.WithAttributeSet(k.attributes())
		s = &series{family: k.family, labels: labels, record: []metric.RecordOption{labels}}
		t.series[k] = s
	}
	return s
}

// admit returns the table's own copy of value, or other if it is out of bounds.
func (t *table) admit(in scope, value string, most int) string {
	known := t.values[in]
	if kept, ok := known[value]; ok {
		return kept
	}
	if len(known) >= most || len(value) > longestValue || !utf8.ValidString(value) {
		return other
	}
	if known == nil {
		known = map[string]string{}
		t.values[in] = known
	}
	kept := strings.Clone(value) // It may be part of something large.
	known[kept] = kept
	return kept
}

func (t *table) all() []*series {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.series))
}

// text returns the field that holds a label, or nil if that is not free text.
func (k *key) text(label attribute.Key) *string {
	switch label {
	case priorityLabel, dryRunLabel:
		return nil
	case routeLabel:
		return &k.route
	}
	return &k.detail
}

func (k *key) attributes() attribute.Set {
	attrs := []attribute.KeyValue{policyLabel.String(k.policy)}
	for _, label := range k.family.labels {
		switch label {
		case priorityLabel:
			attrs = append(attrs, label.String(k.priority.String()))
		case dryRunLabel:
			attrs = append(attrs, label.Bool(k.dryRun))
		default:
			attrs = append(attrs, label.String(*k.text(label)))
		}
	}
	return attribute.NewSet(attrs...)
}
