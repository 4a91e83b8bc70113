package drill

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// scope returns the sentences of a report's Scope.
func (sys *system) scope(variant string, others []string) []string {
	scope := []string{}
	if len(others) > 0 {
		var quoted []string
		for _, name := range others {
			quoted = append(quoted, fmt.Sprintf("%q", name))
		}
		scope = append(scope, fmt.Sprintf("Of the file's variants, this drill is of %q. It left out %s, which --variant can choose.", variant, list(quoted)))
	}
	if dry := sys.dryRuns(sys.links("")); dry.any() {
		scope = append(scope, dry.sentence())
	}
	if assumed := sys.assumed(); len(assumed) > 0 {
		scope = append(scope, assumedScope(assumed))
	}
	return scope
}

// tried says how far the search went.
func (d *drill) tried(sys *system, s survey) Tried {
	isSingle := func(f Fault) bool { return f.With == nil }
	faults := faultsOf(s.outcomes)
	singles, missed := keep(faults, isSingle), keep(s.leftOut, isSingle)
	t := Tried{Faults: len(faults), Planned: len(faults) + len(s.leftOut), Pairs: len(faults) - len(singles)}
	say := func(format string, args ...any) { t.Text = append(t.Text, fmt.Sprintf(format, args...)) }
	if len(missed) == 0 {
		say("%d faults, on every service and load: %s.", len(singles), summary(singles))
	} else {
		say("Only the harshest %d of %d faults, since the search was bounded: %s.", len(singles), len(singles)+len(missed), summary(singles))
		say("It left out %d faults, among %s.", len(missed), summary(missed))
	}
	if pairs := t.Pairs + len(s.leftOut) - len(missed); pairs > t.Pairs {
		say("It tried %d, and left out %d, of the pairs of those faults that came nearest to breaking the system alone.", t.Pairs, pairs-t.Pairs)
	} else if pairs > 0 {
		say("%s of those faults that came nearest to breaking the system alone.", english.Plural(pairs, "pair", ""))
	}
	if d.divisor > 1 {
		t.Divisor = d.divisor
		say("The system is large, so the faults were tried on a miniature with 1/%d of its load and capacity. Findings and cures were then run at full size, under one seed.", d.divisor)
	}
	if d.divisor > 1 || len(s.leftOut) > 0 && len(d.bounded(slices.Concat(faults, s.leftOut))) > len(faults) {
		say("A higher --effort leaves out less, and --exhaustive tries every fault at full size.")
	}
	say("It looked for success under %s of normal %ds after a fault, writes that run twice, success under %s of normal for %ds among requests that do not need the broken service, %.0f points less success than with no policies, and over %g attempts a call for %ds.",
		percent(collapsed), sys.grace(), percent(spreadTo), spreadSpan, 100*harmMargin, mostAttempts, amplifiedSpan)
	say("It did not compare with no policies while a whole service hangs, is over %d times slower or is overloaded, since refusing is right then.", mostSlower)
	say("It did not try other pairs, three faults at once, longer ones, or what the simulator leaves out. A pass is not a proof.")
	return t
}

// summary lists the kinds, strengths and lengths that occur among faults.
func summary(faults []Fault) string {
	var kinds, lengths []string
	for _, k := range faultKinds {
		var strengths []string
		for _, strength := range k.tried {
			if slices.ContainsFunc(faults, func(f Fault) bool { return f.Kind == k.name && f.Strength == strength }) {
				strengths = append(strengths, k.format(strength))
			}
		}
		if name := strings.ReplaceAll(k.name, "_", " "); len(strengths) > 0 && len(k.tried) > 1 {
			kinds = append(kinds, name+" ("+strings.Join(strengths, ", ")+")")
		} else if len(strengths) > 0 {
			kinds = append(kinds, name)
		}
	}
	for _, length := range triedLengths {
		if slices.ContainsFunc(faults, func(f Fault) bool { return f.Seconds == length }) {
			lengths = append(lengths, fmt.Sprintf("%ds", length))
		}
	}
	text := list(kinds) + ", for " + list(lengths)
	if n := len(keep(faults, func(f Fault) bool { return f.Store })); n > 0 {
		text += fmt.Sprintf(", with %d of the store", n)
	}
	return text
}
