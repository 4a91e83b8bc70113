package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/seawall-go/seawall/internal/call/fault"
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/outbound"
)

const (
	usualFault   = time.Minute
	longestFault = time.Hour
	largestPlan  = 1 << 10
	examplePlan  = `{"kind": "delay", "delay": "2s", "ratio": 0.5, "for": "5m"}`
)

func startFault(w http.ResponseWriter, r *http.Request, guard *outbound.Guard) {
	switch plan, err := readPlan(r.Body); {
	case err != nil:
		say(w, http.StatusBadRequest, err.Error())
	case !hidden.Of(guard).StartFault(plan):
		say(w, http.StatusForbidden, "the policy file does not allow faults; add allow_faults: true under admin")
	default:
		progress, _ := hidden.Of(guard).Fault()
		writeJSON(w, progress)
	}
}

func endFault(w http.ResponseWriter, _ *http.Request, guard *outbound.Guard) {
	hidden.Of(guard).EndFault("an operator removed it")
	say(w, http.StatusOK, "no fault is in force")
}

func readPlan(body io.Reader) (fault.Plan, error) {
	text, err := io.ReadAll(io.LimitReader(body, largestPlan+1))
	if err != nil {
		return fault.Plan{}, err
	}
	if len(text) > largestPlan {
		return fault.Plan{}, fmt.Errorf("the body is larger than %d bytes; write one such as %s", largestPlan, examplePlan)
	}
	written := struct {
		Kind       fault.Kind
		Delay, For string
		Ratio      float64
	}{Delay: "0s", For: usualFault.String(), Ratio: 1}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	decoder.DisallowUnknownFields() // A misspelt ratio would mean all attempts.
	if err = decoder.Decode(&written); err == nil && decoder.More() {
		err = errors.New("there is more after the first object")
	}
	if err != nil {
		return fault.Plan{}, fmt.Errorf("the body is not a fault: %w; write one such as %s", err, examplePlan)
	}
	p := fault.Plan{Kind: written.Kind, Ratio: written.Ratio}
	var delayErr, forErr error
	p.Delay, delayErr = time.ParseDuration(written.Delay)
	p.For, forErr = time.ParseDuration(written.For)
	switch {
	case !slices.Contains([]fault.Kind{fault.Error, fault.Delay, fault.Hang, fault.LostReply}, p.Kind):
		err = fmt.Errorf("kind: %q is not known; choose one of error, delay, hang, lost_reply", p.Kind)
	case delayErr != nil || p.Delay < 0 || p.Delay == 0 && p.Kind == fault.Delay:
		err = fmt.Errorf("delay: %q is no time above zero; write one such as 200ms", written.Delay)
	case forErr != nil || p.For <= 0 || p.For > longestFault:
		err = fmt.Errorf("for: %q is no time above zero and up to 1h; write one such as 5m", written.For)
	case p.Ratio <= 0 || p.Ratio > 1:
		err = fmt.Errorf("ratio: %v is not above 0 and up to 1; write 0.5 for half of the attempts", p.Ratio)
	}
	return p, err
}
