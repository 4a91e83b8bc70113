package spans

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

// A field is something that a span may say, under any of several keys.
type field int

const (
	serviceField field = iota
	instanceField
	hostField
	pidField

	kindField
	methodField
	routeField
	pathField
	urlField
	codeField
	rpcServiceField
	rpcMethodField
	rpcCodeField
	peerField
	addressField
	portField
	databaseField
	operationField
	tableField
	statementField
	brokerField
	topicField
	resendsField

	errorField
	statusField
	errorTypeField
	errorTextField

	traceStateField
	samplerField
	samplerParamField
	probabilityField
	sampleRateField
	fieldCount
)

// keys has the best key of each field first: OpenTelemetry's of today, its earlier
// ones, and then those of OpenTracing, Jaeger and Zipkin.
var keys = [fieldCount][]string{
	serviceField:  {"service.name"},
	instanceField: {"service.instance.id", "k8s.pod.uid", "k8s.pod.name", "container.id", "client-uuid"},
	hostField:     {"host.name", "host.id", "hostname", "ip"},
	pidField:      {"process.pid"},

	kindField:       {"span.kind"},
	methodField:     {"http.request.method", "http.method"},
	routeField:      {"http.route", "url.template"},
	pathField:       {"url.path", "http.target", "http.path"},
	urlField:        {"url.full", "http.url", "http.uri"},
	codeField:       {"http.response.status_code", "http.status_code"},
	rpcServiceField: {"rpc.service"},
	rpcMethodField:  {"rpc.method"},
	rpcCodeField:    {"rpc.response.status_code", "rpc.grpc.status_code", "rpc.connect_rpc.error_code", "grpc.status_code"},
	peerField:       {"service.peer.name", "peer.service"},
	addressField:    {"server.address", "net.peer.name", "peer.hostname", "http.host"},
	portField:       {"server.port", "net.peer.port", "network.peer.port", "peer.port"},
	databaseField:   {"db.system.name", "db.system", "db.type"},
	operationField:  {"db.operation.name", "db.operation"},
	tableField:      {"db.collection.name", "db.sql.table", "db.mongodb.collection"},
	statementField:  {"db.query.text", "db.statement", "sql.query"},
	brokerField:     {"messaging.system"},
	topicField:      {"messaging.destination.template", "messaging.destination.name", "messaging.destination", "message_bus.destination", "kafka.topic"},
	resendsField:    {"http.request.resend_count", "http.resend_count", "http.retry_count", "grpc.previous-rpc-attempts", "previous-rpc-attempts"},

	errorField:     {"error"},
	statusField:    {"otel.status_code"},
	errorTypeField: {"error.type", "exception.type", "error.kind"},
	errorTextField: {"otel.status_description", "exception.message", "error.message"},

	traceStateField:   {"w3c.tracestate"},
	samplerField:      {"sampler.type"},
	samplerParamField: {"sampler.param"},
	probabilityField:  {"sampling.probability"},
	sampleRateField:   {"SampleRate", "sampleRate"},
}

// A slot is a key's field, and its place among the keys of that field, from 1.
type slot struct {
	field field
	rank  uint8
}

var slots = func() map[string]slot {
	all := map[string]slot{}
	for f, list := range keys {
		for i, key := range list {
			all[key] = slot{field(f), uint8(i + 1)}
		}
	}
	return all
}()

// attributes are the fields of a span or a process. They may hold anything, so no value leaves as it is.
type attributes struct {
	values [fieldCount]string
	ranks  [fieldCount]uint8
}

func (a *attributes) set(key, value string) {
	if s, known := slots[key]; known {
		a.put(s, value)
	}
}

func (a *attributes) put(s slot, value string) {
	if s.field == errorField && value == "" { // In Zipkin the key alone says it.
		value = "true"
	}
	if held := a.ranks[s.field]; value != "" && (held == 0 || s.rank < held) {
		a.values[s.field], a.ranks[s.field] = value, s.rank
	}
}

// whole returns a field that may be a whole number, which some tools write as 200.0.
func (a *attributes) whole(f field) string {
	return strings.TrimSuffix(strings.TrimSpace(a.values[f]), ".0")
}

// number returns 0 unless the field is a whole number up to most.
func (a *attributes) number(f field, most int) int {
	if a.values[f] == "" {
		return 0
	}
	n, err := strconv.Atoi(a.whole(f))
	if err != nil || n < 0 || n > most {
		return 0
	}
	return n
}

func (a *attributes) origin() origin {
	o := origin{service: printable(a.values[serviceField])}
	instance := a.values[instanceField]
	if host := a.values[hostField]; instance == "" && host != "" {
		instance = host + "/" + a.values[pidField]
	}
	if len(instance) > longestName {
		instance = strconv.FormatUint(hashOf(instance), 16)
	}
	o.instance = instance
	return o
}

// describe completes e, which has its ids, times and kind, from the span's name and
// attributes. Failed means that the format itself marks the span as an error.
func (a *attributes) describe(e *entry, name string, failed bool) {
	v := &a.values
	if e.kind == Internal {
		e.kind = kindNamed(v[kindField])
	}
	if v[databaseField] != "" || v[statementField] != "" || isDriverSpan(name) {
		if e.kind == Internal && v[databaseField] != "" { // Some drivers give no kind.
			e.kind = Client
		}
		if e.kind == Client {
			e.flags |= database
		}
	}
	markSetUp(e, name)
	e.code, e.resends = uint16(a.number(codeField, 999)), uint8(min(a.number(resendsField, 1<<30), 255))
	e.status, e.probability = a.status(failed, int(e.code)), a.probability()
	a.name(e, strings.TrimSpace(name))
	switch e.kind {
	case Client:
		e.peer = a.peer(e.flags.has(database))
	case Producer, Consumer:
		e.peer = printable(cmp.Or(v[peerField], v[brokerField]))
	}
}

func kindNamed(name string) Kind {
	for kind := Server; kind <= Consumer && name != ""; kind++ {
		if strings.EqualFold(name, kind.String()) {
			return kind
		}
	}
	return Internal
}

// rpcStatuses has gRPC's codes by number and by name. Any other is a failure.
var rpcStatuses = map[string]Status{
	"1": Canceled, "cancelled": Canceled, "canceled": Canceled, // gRPC has one spelling, and Connect the other.
	"4": TimedOut, "deadline_exceeded": TimedOut,
	"3": OK, "invalid_argument": OK, "5": OK, "not_found": OK, "6": OK, "already_exists": OK, "7": OK, "permission_denied": OK,
	"9": OK, "failed_precondition": OK, "11": OK, "out_of_range": OK, "16": OK, "unauthenticated": OK,
}

func (a *attributes) status(failed bool, code int) Status {
	const clientLeft = 499 // nginx's
	v := &a.values
	if rpc := strings.ToLower(a.whole(rpcCodeField)); rpc != "" && rpc != "0" && rpc != "ok" {
		if status, known := rpcStatuses[rpc]; known {
			return status
		}
		return Failed
	}
	failed = failed || strings.EqualFold(v[statusField], "error") || v[errorField] != "" && !strings.EqualFold(v[errorField], "false")
	switch {
	case code == clientLeft:
		return Canceled
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return Failed // A 504 too: the time that ran out was not this span's.
	case code >= http.StatusBadRequest, !failed:
		return OK
	}
	switch text := strings.ToLower(v[errorTypeField] + " " + v[errorTextField] + " " + v[errorField]); {
	case strings.Contains(text, "timeout"), strings.Contains(text, "timed out"), strings.Contains(text, "timedout"), strings.Contains(text, "deadline"):
		return TimedOut
	case strings.Contains(text, "cancel"):
		return Canceled
	}
	return Failed
}
