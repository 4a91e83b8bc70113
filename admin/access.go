package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// protect lets only operators reach next.
func (c *Config) protect(next http.HandlerFunc) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case c.Token != "" && !bears(r, c.Token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			say(w, http.StatusUnauthorized, "send the admin token, as Authorization: Bearer TOKEN")
		case c.Token == "" && !local(r):
			say(w, http.StatusForbidden, "no admin token is set, so only requests made on loopback are served")
		default:
			next(w, r)
		}
	}))
}

func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Digests have one length, so the comparison does not give away the token's.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// local reports whether r was made on this machine and meant for it. A web page can
// point its own name at loopback, and a proxy on this machine speaks for strangers.
func local(r *http.Request) bool {
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	named, _ := netip.ParseAddr(host)
	relayed := r.Header["Forwarded"] != nil || r.Header["X-Forwarded-For"] != nil || r.Header["X-Real-Ip"] != nil
	return client.Addr().IsLoopback() && (named.IsLoopback() || strings.EqualFold(host, "localhost")) && !relayed
}
