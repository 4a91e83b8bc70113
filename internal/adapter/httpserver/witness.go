package httpserver

import (
	"net/http"

	"github.com/seawall-go/seawall/internal/call/hints"
)

// A Witness is a ResponseWriter outside the proxy's gate, which is told what the response does not say.
type Witness interface {
	// Routed gives the match of the request's route, or "".
	Routed(match string)
	// Gated gives the key of the request's client, and its exchange, unless its route is exempt.
	Gated(client string, x *hints.Exchange)
	// Interrupted gives what has ended the request's context. The response may be whole all the same.
	Interrupted(cause error)
	// Failed comes before Seawall answers with err. A later call replaces an earlier one.
	Failed(err error)
}

// WitnessOf returns the witness that w is or wraps, or nil.
func WitnessOf(w http.ResponseWriter) Witness {
	witness, _ := unwrapTo[Witness](w)
	return witness
}

func tellFailure(w http.ResponseWriter, err error) {
	if witness := WitnessOf(w); witness != nil {
		witness.Failed(err)
	}
}

// tellExpiry names the time limit that has run out, if one has. The handler has seen only that its context ended.
func (w *response) tellExpiry() {
	if err := w.work.Limits().Expiry(); err != nil {
		if witness := WitnessOf(w.w); witness != nil {
			witness.Interrupted(w.cutoff.explain(err))
		}
	}
}
