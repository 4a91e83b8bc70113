package telemetry

import (
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// longestText is how many bytes of a value are kept.
const longestText = 2048

// A line is one of the access log, in JSON. It is written by hand, since package slog
// takes several times as long, and leaves the C1 control characters of terminals as they are.
type line []byte

func (l line) request(q *Request) line {
	l = append(l, `{"time":"`...)
	l = append(l.time(q.Start), '"')
	l = l.text(`,"request_id":`, q.ID).optional(`,"trace_id":`, q.TraceID)
	l = l.text(`,"listener":`, q.Listener).text(`,"client":`, q.Client)
	l = l.text(`,"method":`, q.Method).text(`,"host":`, q.Host).text(`,"path":`, q.Path)
	l = l.text(`,"protocol":`, q.Protocol).optional(`,"route":`, q.Route).optional(`,"backend":`, q.Backend)
	l = l.number(`,"status":`, int64(q.Status))
	if q.HasCode {
		l = l.text(`,"rpc_status":`, q.Code.String())
	}
	l = l.number(`,"bytes":`, q.Bytes).milliseconds(`,"duration_ms":`, q.Duration)
	l = l.number(`,"attempts":`, int64(q.Attempts)).text(`,"upstream":`, q.Last.Upstream)
	if q.Last.Status != 0 {
		l = l.number(`,"upstream_status":`, int64(q.Last.Status))
	}
	if q.Attempts > 0 {
		l = l.milliseconds(`,"upstream_ms":`, q.Last.Waited)
	}
	l = l.optional(`,"upstream_request_id":`, q.Last.ID).optional(`,"fallback":`, q.Fallback)
	if q.Err != nil {
		l = l.text(`,"reason":`, q.Reason).optional(`,"refused_by":`, q.RefusedBy).text(`,"error":`, q.Err.Error())
	}
	if d := q.DryRun; d != nil {
		l = l.text(`,"dry_run_reason":`, d.Reason).text(`,"dry_run_by":`, d.By).text(`,"dry_run_error":`, d.Err.Error())
	}
	return append(l.optional(`,"client_key":`, q.ClientKey).optional(`,"user_agent":`, q.UserAgent), "}\n"...)
}

// time writes t in UTC, to the millisecond. Only the layouts of RFC 3339 are quick, and they have no fixed fraction.
func (l line) time(t time.Time) line {
	l = t.UTC().AppendFormat(l, time.RFC3339)
	return append(l[:len(l)-1].thousandths(int64(t.Nanosecond()/1e6)), 'Z')
}

func (l line) thousandths(n int64) line {
	return append(l, '.', '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
}

func (l line) number(key string, n int64) line { return strconv.AppendInt(append(l, key...), n, 10) }

func (l line) milliseconds(key string, d time.Duration) line {
	return l.number(key, d.Milliseconds()).thousandths(d.Microseconds() % 1000)
}

func (l line) optional(key, value string) line {
	if value == "" {
		return l
	}
	return l.text(key, value)
}

// text escapes all that does not print, so that no value can end a line or steer a terminal.
func (l line) text(key, value string) line {
	l = append(append(l, key...), '"')
	value = Cut(value)
	plain := 0
	for plain < len(value) && isPlain[value[plain]] {
		plain++
	}
	l = append(l, value[:plain]...)
	for _, r := range value[plain:] { // A byte that is not UTF-8 comes as U+FFFD.
		switch {
		case r == '"' || r == '\\':
			l = append(l, '\\', byte(r))
		case unicode.IsPrint(r):
			l = utf8.AppendRune(l, r)
		default:
			const digits = "0123456789abcdef"
			for _, u := range utf16.AppendRune(make([]uint16, 0, 2), r) {
				l = append(l, '\\', 'u', digits[u>>12], digits[u>>8&15], digits[u>>4&15], digits[u&15])
			}
		}
	}
	return append(l, '"')
}

var isPlain = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// Cut shortens a text that may be a client's, and marks the cut.
func Cut(text string) string {
	if len(text) <= longestText {
		return text
	}
	end := longestText
	for end > longestText-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
