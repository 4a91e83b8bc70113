package httpsend

import (
	"cmp"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
)

var inPlainHost = func() (table [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:") {
		table[c] = true
	}
	return table
}()

// appendBodiless appends the bytes that [http.Request.Write] would send for a valid request that has no
// body, in a third of the time. It returns nil if the request has anything that Write would tidy or refuse.
func appendBodiless(text []byte, req *http.Request) []byte {
	host, method, target := cmp.Or(req.Host, req.URL.Host), cmp.Or(req.Method, http.MethodGet), req.URL.RequestURI()
	if req.ContentLength != 0 || req.TransferEncoding != nil || req.Close || method == http.MethodConnect ||
		!allIn(&inPlainHost, host) || hasControl(target) || strings.Contains(target, "\t") {
		return nil
	}
	text = append(append(append(append(text, method...), ' '), target...), " HTTP/1.1\r\n"...)
	text = appendField(text, "Host", host)
	if agents, told := req.Header["User-Agent"]; !told {
		text = appendField(text, "User-Agent", "Go-http-client/1.1")
	} else if len(agents) > 0 && agents[0] != "" {
		text = appendField(text, "User-Agent", agents[0])
	}
	if alwaysHasLength(method) {
		text = appendField(text, "Content-Length", "0")
	}

	type field struct {
		name   string
		values []string
	}
	fields := make([]field, 0, 16)
	for name, values := range req.Header {
		switch name {
		case "Host", "User-Agent", "Content-Length", "Transfer-Encoding", "Trailer":
		default:
			fields = append(fields, field{name, values})
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	for _, f := range fields {
		for _, value := range f.values {
			text = appendField(text, f.name, value)
		}
	}
	return append(text, "\r\n"...)
}

func appendField(text []byte, name, value string) []byte {
	return append(append(append(append(text, name...), ": "...), textproto.TrimString(value)...), "\r\n"...)
}

func alwaysHasLength(method string) bool {
	return method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch
}
