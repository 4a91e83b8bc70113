package rpc_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/adapter/rpc"
)

func TestARequestsProtocolIsReadFromItsHeaders(t *testing.T) {
	for _, c := range []struct {
		request, kind, version string
		want                   rpc.Protocol
	}{
		{"POST /", "application/grpc", "", rpc.GRPC},
		{"POST /", "Application/GRPC+json; charset=utf-8", "", rpc.GRPC},
		{"POST /", "application/grpc-web+proto", "", rpc.Web},
		{"POST /", "application/grpc-web-text", "", rpc.WebText},
		{"POST /", "application/connect+json", "1", rpc.ConnectStream},
		{"POST /", "application/json", "1", rpc.ConnectUnary},
		{"GET /?message=x&connect=v1", "", "", rpc.ConnectUnary},
		{"GET /?disconnect=v1", "", "", rpc.None},
		{"POST /", "application/json", "", rpc.None},
		{"POST /", "application/grpcish", "", rpc.None},
		{"POST /", "", "", rpc.None},
		{"PUT /", "application/grpc", "1", rpc.None},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		r := httptest.NewRequest(method, target, nil)
		r.Header = http.Header{"Content-Type": {c.kind}, "Connect-Protocol-Version": {c.version}}
		if got := rpc.ProtocolOf(r); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestATimeoutIsRoundedUpAndFitsItsField(t *testing.T) {
	for left, want := range map[time.Duration][2]string{
		-time.Second: {"1m", "1"}, 1500 * time.Microsecond: {"2m", "2"}, 30 * time.Hour: {"108000S", "108000000"}, math.MaxInt64: {"2562048H", "9999999999"},
	} {
		h := http.Header{}
		rpc.GRPC.SetTimeout(h, left)
		rpc.ConnectUnary.SetTimeout(h, left)
		if got := [2]string{h.Get("Grpc-Timeout"), h.Get("Connect-Timeout-Ms")}; got != want {
			t.Errorf("%v: got %q", left, got)
		}
	}
}

func TestAMethodIsFoundAtTheEndOfAPath(t *testing.T) {
	methods := rpc.Methods{}
	methods.Add([]string{"/shop.Cart/Get", "shop.Stock", ""})
	for path, want := range map[string]bool{
		"/shop.Cart/Get": true, "/api/shop.Cart/Get": true, "shop.Stock/Count": true, "/shop.Cart/GetAll": false, "/myshop.Cart/Get": false, "/shop.Stock": false, "//": false, "": false,
	} {
		if methods.Has(path) != want {
			t.Errorf("%q: want %v", path, want)
		}
	}
}

func zipped(text string) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	w.Close()
	return b.Bytes()
}

func scan(kind, encoding string, body []byte, step int) *rpc.Scanner {
	s := rpc.NewScanner(http.Header{"Content-Type": {"application/" + kind}, "Grpc-Encoding": {encoding}})
	for piece := range slices.Chunk(body, step) {
		s.Scan(piece)
	}
	return s
}

func TestTheStatusIsFoundHoweverTheBodyIsCut(t *testing.T) {
	const unavailable = "grpc-message: x\r\ngrpc-status:14\r\nseawall-retry: safe\r\n"
	end := rpc.Frame(0x80, []byte(unavailable))
	message := slices.Concat(rpc.Frame(0, nil), rpc.Frame(0, end)) // The second only looks like the end.
	encode := base64.StdEncoding.EncodeToString
	for name, c := range map[string]struct {
		kind, encoding string
		body           []byte
		want           rpc.Code
	}{
		"trailers":                  {"grpc-web", "", slices.Concat(message, end), rpc.Unavailable},
		"text with padding inside":  {"grpc-web-text", "", []byte(encode(rpc.Frame(0, nil)) + encode(message) + encode(end)), rpc.Unavailable},
		"gzip":                      {"grpc-web", "gzip", rpc.Frame(0x81, zipped(unavailable)), rpc.Unavailable},
		"another compression":       {"grpc-web", "br", rpc.Frame(0x81, []byte("?")), rpc.OK},
		"too large":                 {"grpc-web", "", rpc.Frame(0x80, []byte(unavailable+strings.Repeat(" ", 64<<10))), rpc.OK},
		"too large once unpacked":   {"grpc-web", "gzip", rpc.Frame(0x81, zipped(unavailable+strings.Repeat(" ", 64<<10))), rpc.OK},
		"trailers with no status":   {"grpc-web", "", rpc.Frame(0x80, nil), rpc.Unknown},
		"no end":                    {"grpc-web", "", message, rpc.Internal},
		"half an end":               {"grpc-web", "", end[:9], rpc.Internal},
		"Connect's success":         {"connect+proto", "", slices.Concat(message, rpc.Frame(2, []byte(`{}`))), rpc.OK},
		"Connect's error":           {"connect+proto", "", rpc.Frame(2, []byte(`{"error":{"code":"aborted"},"metadata":{"seawall-retry":["safe"]}}`)), rpc.Aborted},
		"an error that is named ok": {"connect+proto", "", rpc.Frame(2, []byte(`{"error":{"code":"ok"}}`)), rpc.Unknown},
		"an end that is no JSON":    {"connect+proto", "", rpc.Frame(2, []byte(`{`)), rpc.Internal},
	} {
		for _, step := range []int{1, 2, 3, 7, 1 << 20} {
			if got := scan(c.kind, c.encoding, c.body, step).End(nil); got.Code != c.want || got.Reply(nil).Advice != "" {
				t.Errorf("%s, in pieces of %d: got %+v", name, step, got)
			}
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(slices.Concat(rpc.Frame(0, []byte("x")), rpc.Frame(0x80, []byte("grpc-status: 5"))), uint8(3))
	f.Add(rpc.Frame(3, zipped(`{"error":{"code":"internal"}}`)), uint8(0))
	f.Fuzz(func(t *testing.T, body []byte, step uint8) {
		for _, kind := range []string{"grpc", "grpc-web", "grpc-web-text", "connect+json"} {
			whole, cut := scan(kind, "gzip", body, len(body)+1), scan(kind, "gzip", body, int(step)+1)
			if whole.End(nil).Code != cut.End(nil).Code || whole.Messaged() != cut.Messaged() || kind != "connect+json" && !reflect.DeepEqual(whole.End(nil), cut.End(nil)) {
				t.Errorf("%s: %+v whole, and %+v in pieces", kind, whole.End(nil), cut.End(nil))
			}
		}
	})
}
