package spans

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	zipkin "github.com/openzipkin/zipkin-go/model"
)

func (b *batch) decodeZipkin(data []byte) error {
	var span zipkin.SpanModel
	if span.UnmarshalJSON(data) != nil {
		span = zipkin.SpanModel{}
		if err := span.UnmarshalJSON(withTextTags(data)); err != nil {
			return zipkinError(err)
		}
	}
	var e entry
	e.trace = traceKey(span.TraceID.High, span.TraceID.Low)
	if e.id = spanKey(e.trace, uint64(span.ID)); span.ParentID != nil {
		e.parent = spanKey(e.trace, uint64(*span.ParentID))
	}
	if e.start = unknownTime; !span.Timestamp.IsZero() {
		e.start = instant(uint64(span.Timestamp.UnixMicro()), time.Microsecond)
		e.end = instant(uint64(e.start+span.Duration), time.Nanosecond)
	}
	if e.kind = kindNamed(string(span.Kind)); e.kind == Internal && span.Shared {
		e.kind = Server
	}
	var a attributes
	if local := span.LocalEndpoint; local != nil {
		a.set("service.name", local.ServiceName)
		if len(local.IPv4)+len(local.IPv6) > 0 { // Not the port, which only some of a process's spans have.
			a.set("ip", local.IPv4.String()+local.IPv6.String())
		}
	}
	for key, value := range span.Tags {
		a.set(key, value)
	}
	if remote := span.RemoteEndpoint; remote != nil {
		a.set("peer.service", remote.ServiceName)
		a.set("peer.port", strconv.Itoa(int(remote.Port)))
	}
	e.origin = a.origin()
	a.describe(&e, span.Name, false)
	b.entries = append(b.entries, e)
	return nil
}

// zipkinError names the field at fault, and none of its value.
func zipkinError(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("its %s is not of the type that Zipkin gives it", cleanName(wrong.Field))
	}
	return errors.New("it does not follow Zipkin's schema")
}

// withTextTags quotes the tags that are numbers or truth values. Zipkin's server takes those, and its Go library does not.
func withTextTags(span []byte) []byte {
	var fields, tags map[string]json.RawMessage
	if json.Unmarshal(span, &fields) != nil || json.Unmarshal(fields["tags"], &tags) != nil {
		return span
	}
	texts := map[string]string{}
	for key, value := range tags {
		texts[key] = textOf(value)
	}
	fields["tags"], _ = json.Marshal(texts) // Strings always can be written,
	span, _ = json.Marshal(fields)          // and so can what has just been read.
	return span
}
