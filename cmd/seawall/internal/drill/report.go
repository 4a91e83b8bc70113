package drill

import "slices"

// A Report is what a drill tried and found. Its texts hold names from the
// scenario as they were written, so a page must escape them.
type Report struct {
	Title string `json:"title,omitempty"`
	Seed  uint64 `json:"seed"`
	// Passed means that there are no findings, or only accepted ones.
	Passed bool `json:"passed"`
	// Variant names the scenario of the file that was drilled.
	Variant string `json:"variant"`
	// Scope has what a reader must know first: which variant this is about, if the
	// file has several, which policies are dry runs, and which sizes are assumed.
	Scope []string `json:"scope"`
	// Load is the normal load in requests a second, and Success the share of it
	// that succeeds with no fault.
	Load    float64 `json:"load"`
	Success float64 `json:"success"`
	// Healthy is false if the system fails with no fault. That is then the one
	// finding, and nothing else is tried.
	Healthy bool `json:"healthy"`
	// Notes say where the drill did not take the scenario as it was written.
	Notes    []string  `json:"notes"`
	Findings []Finding `json:"findings"`
	Margins  []Margin  `json:"margins"`
	// Recovery is nil if the system is not healthy.
	Recovery *Recovery `json:"recovery"`
	Tried    Tried     `json:"tried"`
	// Against is nil unless an older policy file was given.
	Against *Comparison `json:"against,omitempty"`
	// Fix is nil unless the report is that of [Fix].
	Fix *Fixes `json:"fix,omitempty"`
}

// A Kind is a sort of weakness.
type Kind string

// The kinds, the most severe first.
const (
	Unhealthy     Kind = "unhealthy"
	Collapse      Kind = "collapse"
	Duplicate     Kind = "duplicate"
	Spread        Kind = "spread"
	Harm          Kind = "harm"
	Amplification Kind = "amplification"
)

var kinds = []Kind{Unhealthy, Collapse, Duplicate, Spread, Harm, Amplification}

// Heading returns what the kind means, in a few words.
func (k Kind) Heading() string {
	return map[Kind]string{
		Unhealthy: "The system is not healthy", Collapse: "A collapse outlasts its cause", Duplicate: "A write runs twice",
		Spread: "A fault spreads", Harm: "The policies do worse than none", Amplification: "Retries multiply load",
	}[k]
}

// findingID depends on no seed, fault or figure, so that it stays the same while the weakness does.
func findingID(kind Kind, service string) string { return string(kind) + ":" + service }

func (r *Report) ids() (ids []string) {
	for _, f := range r.Findings {
		ids = append(ids, f.ID)
	}
	return ids
}

func (r *Report) finding(id string) *Finding { return &r.Findings[slices.Index(r.ids(), id)] }

// A Finding is one weakness.
type Finding struct {
	// ID is the kind and the service, as in "collapse:db".
	ID string `json:"id"`
	// Accepted is the reason for which it does not fail the drill, or empty.
	Accepted string `json:"accepted,omitempty"`
	Kind     Kind   `json:"kind"`
	// Service is the one that stays overloaded, runs a write twice, whose fault spreads,
	// whose requests the policies fail, or whose load is multiplied.
	Service string `json:"service"`
	// Fault is the mildest that causes it under every one of Seeds. It is nil for Unhealthy.
	Fault *Fault   `json:"fault"`
	Seeds []uint64 `json:"seeds"`
	// Miniature means that the budget did not reach to run it at full size. Its figures
	// and its Scenario are then those of the miniature.
	Miniature bool `json:"miniature,omitempty"`
	// Text says in one sentence what was done and what came of it.
	Text string `json:"text"`
	// Cause is the likely one, in words.
	Cause string `json:"cause"`
	// Assumed has the services whose assumed sizes it rests on: with more room there, it is gone.
	Assumed []string `json:"assumed,omitempty"`
	// Also has the mildest fault tried, of each other kind or target, that did the same
	// under the first seed.
	Also []Fault `json:"also"`
	// Cure is nil if none held. Failed says which were run, and why they did not.
	Cure   *Cure    `json:"cure"`
	Failed []string `json:"failed_cures"`
	// CureSkipped means that the options or the budget left cures untried.
	CureSkipped bool `json:"cure_skipped,omitempty"`
	// Scenario is the text of a scenario file that needs no other. Its expectation
	// fails under the report's seed, and holds in a variant that has the cure.
	Scenario string `json:"scenario"`
}

// A Fault is one thing that the drill does to a system.
type Fault struct {
	// Kind is a key of a scenario's fault, such as "slow", or else "surge" or "restart".
	Kind string `json:"kind"`
	// Target is a service, "the store", or for a surge the name of a load.
	Target string `json:"target"`
	// Store means that the fault is of the store.
	Store bool `json:"store,omitempty"`
	// Replica counts from 1. Zero means all.
	Replica int `json:"replica,omitempty"`
	// Strength is a factor for "slow" and "surge", and otherwise a share.
	Strength float64 `json:"strength"`
	Seconds  int     `json:"seconds"`
	// With is the other fault of a pair, which holds at the same time, or nil.
	With *Fault `json:"with,omitempty"`
}

// A Cure is a change of settings under which a finding was gone.
type Cure struct {
	// Text names it, as in "a gate on db".
	Text string `json:"text"`
	// Settings is YAML to merge into the scenario as it was written, as a variant is
	// merged: a list replaces a list, and null puts a stage back to its defaults.
	Settings string `json:"settings"`
	// NeedsCode means that a policy file alone cannot make the change.
	NeedsCode bool `json:"needs_code"`
	// Faults is how many it was run against, and LeftOut how many more the drill has.
	Faults  int `json:"faults"`
	LeftOut int `json:"left_out,omitempty"`
}

// A Margin is how far a service is from its limit under the normal load.
type Margin struct {
	Service string `json:"service"`
	// Load is the requests that it gets in a second.
	Load float64 `json:"load"`
	// Busy is the share in use of its scarcest means, which Limit names: "workers",
	// "cores", "pool" or "gate".
	Busy  float64 `json:"busy"`
	Limit string  `json:"limit"`
	// Assumed means that nobody has measured how much of that there is.
	Assumed bool `json:"assumed,omitempty"`
	// Capacity is the load at which all of that would be in use, or zero if none is.
	Capacity float64 `json:"capacity"`
	// Factor is Capacity as a multiple of Load.
	Factor float64 `json:"factor"`
	// Breaks is the mildest fault on it that led to a finding, or nil.
	Breaks *Fault `json:"breaks"`
}

// Recovery is the highest load from which the system comes back by itself.
type Recovery struct {
	// Load is in requests a second, with every load scaled alike. It is zero if the
	// system came back from none, if no load is safe, or if its load is too light to judge.
	Load float64 `json:"load"`
	// AtLeast means that no higher load was tried.
	AtLeast bool `json:"at_least"`
	// Fault is the one that sets the limit. It is nil if none does.
	Fault *Fault `json:"fault"`
	Text  string `json:"text"`
}

// Tried is the extent of the search.
type Tried struct {
	// Faults counts those that were tried, out of Planned.
	Faults  int `json:"faults"`
	Planned int `json:"planned"`
	// Pairs counts those of Faults that were two at once.
	Pairs int `json:"pairs"`
	// Divisor is how many times smaller the miniature was on which they were tried, or zero if there was none.
	Divisor int `json:"divisor,omitempty"`
	// Runs counts every simulation, with those that shrank, confirmed and cured.
	Runs int `json:"runs"`
	// Text says what was tried and looked for, and what was not, in a sentence each.
	Text []string `json:"text"`
}

// Fixes is what [Fix] did. The rest of its report is about the files after that.
type Fixes struct {
	// Policy is the path of the policy file, and Created means that it is new.
	Policy  string       `json:"policy"`
	Created bool         `json:"created"`
	Changes []FileChange `json:"changes"`
	// Cured has the ids of the findings that are gone, and Left those that are neither gone nor accepted.
	Cured []string  `json:"cured"`
	Left  []Uncured `json:"left"`
}

// A FileChange is one change to the files, with its reason.
type FileChange struct {
	Text   string `json:"text"`
	Reason string `json:"reason"`
	// Finding is the id of the one that needs it, or empty.
	Finding string `json:"finding,omitempty"`
	Edits   []Edit `json:"edits"`
}

// An Edit is one setting that was changed.
type Edit struct {
	File string `json:"file"`
	Key  string `json:"key"`
	// From and To are YAML, or empty where the file has no such key.
	From string `json:"from"`
	To   string `json:"to"`
}

// Uncured is a finding that [Fix] left, with why.
type Uncured struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}
