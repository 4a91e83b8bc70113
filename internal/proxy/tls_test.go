package proxy

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// issue writes a new certificate for loopback and its key to one file, and returns a pool that trusts it.
func issue(t *testing.T, path string) *x509.CertPool {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(text)
	return pool
}

func (r *rig) trust(pool *x509.CertPool) {
	r.url = "https://" + r.listeners[0].address()
	r.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, ForceAttemptHTTP2: true, DisableKeepAlives: true}
}

func saysProtocol(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.Proto, " for ", r.Header.Get("X-Forwarded-Proto"))
}

func TestTLSAndHTTP2WorkOnBothSides(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "pair.pem")
	pool := issue(t, file)
	pair, _ := tls.LoadX509KeyPair(file, file)
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(saysProtocol))
	upstream.EnableHTTP2 = true
	upstream.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert}
	upstream.StartTLS()
	defer upstream.Close()
	r := start(t, "proxy: [{listen: 0, to: %q, tls: {cert: %q, key: %[2]q}, upstream_tls: {ca: %[2]q, cert: %[2]q, key: %[2]q}}, {listen: 0, to: %[1]q}]", upstream.URL, file)
	r.get("http://"+r.listeners[1].address()).want(t, 502, "failed")
	r.awaitLog("certificate")
	r.trust(pool)
	if got := r.get("/").want(t, 200, "HTTP/2.0 for https"); got.proto != "HTTP/2.0" {
		t.Error(got.proto)
	}
}

func TestHTTP2WorksWithoutTLS(t *testing.T) {
	t.Parallel()
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(saysProtocol))
	upstream.Config.Protocols = &h2c
	upstream.Start()
	defer upstream.Close()
	r := start(t, "proxy: [{listen: 0, to: %q}]", strings.Replace(upstream.URL, "http", "h2c", 1))
	r.client.Transport = &http.Transport{Protocols: &h2c}
	r.send(http.MethodPost, "/", "body").want(t, 200, "HTTP/2.0 for http")
}

func TestARenewedCertificateIsPickedUpAndABrokenOneIsNot(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "pair.pem")
	issue(t, file)
	r := start(t, "proxy: [{listen: 0, to: %q, tls: {cert: %q, key: %[2]q}}]", serve(t, says("ok")).URL, file)
	r.trust(issue(t, file))
	await(t, "the new certificate", func() bool { return r.get("/").err == nil })
	if err := os.Truncate(file, 100); err != nil {
		t.Fatal(err)
	}
	await(t, "a warning", func() bool {
		r.get("/").want(t, 200, "ok")
		return strings.Contains(r.log.String(), "keeping the last good certificate")
	})
	if n := strings.Count(r.log.String(), "connection failed"); n > 3 {
		t.Errorf("failed handshakes took %d lines", n)
	}
}

func TestAnHTTP10ClientCanTellABrokenBodyFromAWholeOne(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "pair.pem")
	pool := issue(t, file)
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if fmt.Fprint(w, strings.Repeat(".", 1<<20)); r.URL.Path == "/broken" {
			breaksOff(w, r)
		}
	}).URL
	for _, settings := range []string{"", fmt.Sprintf("tls: {cert: %q, key: %[1]q}", file)} {
		r := start(t, "proxy: [{listen: 0, to: %q, %s}]", upstream, settings)
		for _, path := range []string{"/whole", "/broken"} {
			conn := r.dial("")
			if settings != "" {
				conn = tls.Client(conn, &tls.Config{RootCAs: pool, ServerName: "127.0.0.1"})
			}
			fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", path)
			if n, err := io.Copy(io.Discard, conn); (err == nil) != (path == "/whole") || err == nil && n < 1<<20 {
				t.Errorf("with %q, %s ended after %d bytes with %v", settings, path, n, err)
			}
		}
	}
}

func TestAReloadKeepsTLSConnectionsUnlessTheirAuthorityChanges(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "pair.pem")
	issue(t, file)
	pair, _ := tls.LoadX509KeyPair(file, file)
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) }))
	upstream.EnableHTTP2, upstream.TLS = true, &tls.Config{Certificates: []tls.Certificate{pair}}
	upstream.StartTLS()
	defer upstream.Close()
	const text = "proxy: [{listen: 0, to: %q, upstream_tls: {ca: %q}, replay_bytes: %d}]"
	r := start(t, text, upstream.URL, file, 1)
	reload := func(n int) {
		r.write(text, upstream.URL, file, n)
		await(t, "the reload", func() bool { return r.listeners[0].backends()[0].pool.settings.Load().config.ReplayBytes == n })
	}
	connection := r.get("/").want(t, 200, "").body
	reload(2)
	r.get("/").want(t, 200, connection)
	issue(t, file)
	reload(3)
	r.get("/").want(t, 502, "failed")
}

func TestATLSClientIsServedWhicheverVersionOfHTTP1ItOffers(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "pair.pem")
	pool := issue(t, file)
	r := start(t, "proxy: [{listen: 0, to: %q, tls: {cert: %q, key: %[2]q}}]", serve(t, saysProtocol).URL, file)
	for _, version := range []string{"1.0", "1.1"} {
		conn := tls.Client(r.dial(""), &tls.Config{RootCAs: pool, ServerName: "127.0.0.1", NextProtos: []string{"http/" + version}})
		fmt.Fprintf(conn, "GET / HTTP/%s\r\nHost: h\r\nConnection: close\r\n\r\n", version)
		if answer, err := io.ReadAll(conn); !strings.HasPrefix(string(answer), "HTTP/"+version+" 200 ") || !strings.HasSuffix(string(answer), " for https") || err != nil {
			t.Errorf("HTTP/%s got %q, %v", version, answer, err)
		}
	}
}

func TestAPanicInAHandshakeEndsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "pair.pem")
	pool := issue(t, file)
	r := start(t, "proxy: [{listen: 0, to: %q, max_connections: 1, tls: {cert: %q, key: %[2]q}}]", serve(t, says("hello")).URL, file)
	r.trust(pool)
	identity := r.listeners[0].identity.Swap(nil) // Asking it for the certificate panics.
	if got := r.get("/"); got.err == nil {
		t.Errorf("got %d with no certificate", got.status)
	}
	r.awaitLog("panic")
	r.listeners[0].identity.Store(identity)
	r.get("/").want(t, 200, "hello")
}
