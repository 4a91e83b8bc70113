package seawalltest_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/outbound"
	"github.com/seawall-go/seawall/seawallhttp"
	"github.com/seawall-go/seawall/seawalltest"
)

func TestOverHTTPAFaultIsRepeatedOnlyWhereABrokenConnectionWouldBe(t *testing.T) {
	lost, refused := seawalltest.Fault{LoseReply: true, Times: 1}, seawalltest.Fault{Err: seawall.NotStarted(errDown), Times: 1}
	for name, c := range map[string]struct {
		fault       seawalltest.Fault
		method, key string
		want        error
		arrive      int64
	}{
		"a lost reply to a POST":       {lost, "POST", "", seawalltest.ErrInjected, 1},
		"a lost reply to a keyed POST": {lost, "POST", "k", nil, 2},
		"a lost reply to a PUT":        {lost, "PUT", "", nil, 2},
		"an error for a POST":          {seawalltest.Fault{Err: errDown, Times: 1}, "POST", "", errDown, 0},
		"a refused POST":               {refused, "POST", "", nil, 1},
	} {
		var arrived atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) == "order" {
				arrived.Add(1)
			}
			_, _ = io.WriteString(w, "receipt")
		}))
		guard := newGuard(t, outbound.Config{})
		client := &http.Client{Transport: seawallhttp.Transport(guard, nil)}
		seawalltest.Inject(t, guard, c.fault)
		req, _ := http.NewRequest(c.method, server.URL, strings.NewReader("order"))
		if c.key != "" {
			req.Header.Set("Idempotency-Key", c.key)
		}
		resp, err := client.Do(req)
		if err == nil {
			resp.Body.Close()
		}
		if server.Close(); !errors.Is(err, c.want) || arrived.Load() != c.arrive {
			t.Errorf("%s: got %v, and %d arrived", name, err, arrived.Load())
		}
	}
}
