package spans

import (
	"math"
	"strconv"
	"strings"
)

// leastProbability keeps a wrong attribute from making a trace stand for endless others.
const leastProbability = 1e-9

// probability returns the chance that the span was sampled, or 0 if it does not say.
func (a *attributes) probability() float64 {
	v := &a.values
	number := func(text string) float64 {
		n, _ := strconv.ParseFloat(text, 64) // What is no number says nothing.
		return n
	}
	p := probabilityIn(v[traceStateField])
	switch {
	case p > 0:
	case v[samplerField] == "probabilistic":
		p = number(v[samplerParamField])
	case v[probabilityField] != "":
		p = number(v[probabilityField])
	case v[sampleRateField] != "":
		p = 1 / number(v[sampleRateField])
	}
	if p >= leastProbability && p <= 1 {
		return p
	}
	return 0
}

// probabilityIn reads OpenTelemetry's part of a W3C tracestate: "ot=th:c" is the share
// that is rejected, as the digits of a hexadecimal fraction, and the older "ot=p:2" is a power of a half.
func probabilityIn(traceState string) float64 {
	const mostDigits = 14
	for member := range strings.SplitSeq(traceState, ",") {
		values, ours := strings.CutPrefix(strings.TrimSpace(member), "ot=")
		if !ours {
			continue
		}
		for pair := range strings.SplitSeq(values, ";") {
			switch key, value, _ := strings.Cut(pair, ":"); key {
			case "th":
				if rejected, err := strconv.ParseUint(value, 16, 64); err == nil && len(value) <= mostDigits {
					all := uint64(1) << (4 * len(value))
					return float64(all-rejected) / float64(all)
				}
			case "p":
				if halvings, err := strconv.ParseUint(value, 10, 6); err == nil {
					return math.Ldexp(1, -int(halvings))
				}
			}
		}
	}
	return 0
}
