package httpsend

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// verbatim makes net/http write a relayed request as it came, where it would
// otherwise tidy it. The request's URL must be the sender's to change too.
func verbatim(req *http.Request, http2 bool) {
	if req.RequestURI != "" {
		spellTarget(req, http2)
	}
	// HTTP/1 writes these two by its own rules, except under another spelling.
	h := req.Header
	if agents := h["User-Agent"]; !http2 && len(agents) > 0 && (len(agents) > 1 || agents[0] == "") {
		h["user-agent"], h["User-Agent"] = agents, nil
	} else if agents == nil {
		h["User-Agent"] = nil
	}
	if req.ContentLength == 0 && !alwaysHasLength(req.Method) && h["Content-Length"] != nil {
		h["content-length"] = []string{"0"}
	}
}

// spellTarget makes the URL give RequestURI. A URL would decode the whole of a path
// that has one character out of place, and so turn %2F into a slash.
func spellTarget(req *http.Request, http2 bool) {
	u := req.URL
	path, query, hasQuery := strings.Cut(req.RequestURI, "?")
	u.RawQuery, u.ForceQuery = query, hasQuery
	switch {
	case !strings.HasPrefix(path, "//"):
		u.Opaque = path
	case http2: // It takes the scheme and host off again.
		u.Opaque = "//" + cmp.Or(req.Host, u.Host) + path
	default: // An opaque one would be taken for a host.
		u.RawPath = escapeStrays(path)
	}
}

// escapeStrays escapes the characters that a URL's path may not hold, and leaves the escapes that it has.
func escapeStrays(path string) string {
	var escaped []byte
	for _, c := range []byte(path) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"#<>\\^`{|}", c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// requestLine returns the first line of a request whose target its URL cannot spell, and otherwise "".
func requestLine(req *http.Request) string {
	target := req.RequestURI
	if !strings.HasPrefix(target, "//") || hasControl(target) {
		return ""
	}
	return req.Method + " " + target + " HTTP/1.1\r\n"
}
