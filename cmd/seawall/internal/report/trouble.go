package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seawall-go/seawall/internal/sim/model"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// A Trouble is a fault, or a load that starts after the run has.
type Trouble struct {
	// Target is what has the fault, and is empty for a load.
	Target string
	// Effect is as in "10% errors", and Name as in "payments: 10% errors".
	Effect, Name string
	// During says for each second of the run whether it is in force.
	During []bool
}

// Troubles returns those that have a part in the run, in the order of their starts.
func (c Column) Troubles() (all []Trouble) {
	add := func(t Trouble, holds func(second int) bool) {
		for second := range c.Run.Timeline {
			t.During = append(t.During, holds(second))
		}
		if t.Start() >= 0 {
			all = append(all, t)
		}
	}
	for _, f := range c.Scenario.Faults {
		effect := describe(f)
		add(Trouble{Target: f.Target(), Effect: effect, Name: f.Target() + ": " + effect}, func(second int) bool { return model.Holds(f, second) })
	}
	for _, l := range c.Scenario.Load {
		if l.At > 0 && (l.For > 0 || l.Burst == 0) {
			add(Trouble{Name: l.Label() + ": extra load"}, func(second int) bool {
				now := time.Duration(second) * time.Second
				return l.At < now+time.Second && now < c.Scenario.End(l.At, l.For)
			})
		}
	}
	slices.SortStableFunc(all, func(a, b Trouble) int { return a.Start() - b.Start() })
	return all
}

// Start returns the first second in which t is in force.
func (t Trouble) Start() int { return slices.Index(t.During, true) }

// class is the one that gives t its colour in style.css.
func (t Trouble) class() string {
	if t.Target == "" {
		return "surge"
	}
	return "fault"
}

// describe names every effect of f.
func describe(f scenario.Fault) string {
	var effects []string
	note := func(applies bool, effect string) {
		if applies {
			effects = append(effects, effect)
		}
	}
	note(f.Down, "down")
	note(f.Hung, "hung")
	note(f.Cold, "caches emptied")
	note(f.Slow > 1, fmt.Sprintf("%.4g× slower", f.Slow))
	note(f.Errors > 0, fmt.Sprintf("%.3g%% errors", 100*f.Errors))
	note(f.LostReplies > 0, fmt.Sprintf("%.3g%% replies lost", 100*f.LostReplies))
	note(f.LostCapacity > 0, fmt.Sprintf("%.3g%% workers lost", 100*f.LostCapacity))
	if f.Replica > 0 {
		return fmt.Sprintf("replica %d %s", f.Replica, strings.Join(effects, ", "))
	}
	return strings.Join(effects, ", ")
}

// shades returns the spans of the faults and of the loads, as areas of that height.
func shades(troubles []Trouble, seconds int, height float64) []series {
	all := []series{{Name: "fault", Class: "fault", Shape: area}, {Name: "extra load", Class: "surge", Shape: area}}
	for i, s := range all {
		for second := range seconds {
			holds := slices.ContainsFunc(troubles, func(t Trouble) bool { return t.class() == s.Class && t.During[second] })
			all[i].values = append(all[i].values, when(holds, height))
		}
	}
	return all
}

// Clip shortens text to that many letters.
func Clip(text string, longest int) string {
	if letters := []rune(text); len(letters) > longest {
		return string(letters[:longest-1]) + "…"
	}
	return text
}
