package httpserver

import "net/http"

// A Witness is a ResponseWriter outside the proxy's gate, which is told what the response does not say.
type Witness interface {
	// Routed gives the match of the request's route, or "".
	Routed(match string)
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
