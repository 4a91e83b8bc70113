package lab

import (
	"maps"
	"slices"

	"github.com/seawall-go/seawall/cmd/seawall/internal/report"
	"github.com/seawall-go/seawall/internal/sim/scenario"
)

// The limits of what one page draws, over all its diagrams.
const mostBoxes, mostArrows = 400, 2000

// A diagram is a scenario's clients and services.
type diagram struct {
	layout
	Label  string
	Boxes  []*box
	Arrows []*arrow
	// Seconds is the length of the run, and Step how many seconds a frame stands for.
	Seconds, Step int
	// Troubles names those in force.
	Troubles frames

	clients, services, queues map[string]*box
	store                     *box // nil if there is none
}

type box struct {
	*place
	Name string
	// Look is how it is shown until its Frames are played.
	Look   look
	Frames frames
	// Mark is a few letters at its corner, which point to a finding.
	Mark string
	// Proxy says what a proxy does for it, or is empty.
	Proxy string
}

// Short returns as much of the name as the box has room for.
func (b *box) Short() string { return report.Clip(b.Name, 18) }

type arrow struct {
	// Background means that no request waits for it.
	Background bool
	way        []*place
	breakers   []string // as a run names them
	Frames     frames
}

// Path returns the arrow's shape.
func (a *arrow) Path() string { return curve(a.way) }

// newDiagram returns nil if s is too large to be one of that many diagrams on a page.
func newDiagram(s *scenario.Scenario, among int) *diagram {
	if (len(s.Services)+len(s.Load))*among > mostBoxes {
		return nil
	}
	d := &diagram{Label: s.Label(), clients: map[string]*box{}, services: map[string]*box{}, queues: map[string]*box{}}
	for _, l := range s.Load {
		d.clients[l.Label()] = nil
	}
	for _, name := range slices.Sorted(maps.Keys(d.clients)) {
		d.clients[name] = d.box(name+" requests", 0)
	}
	depth := depths(s)
	for _, name := range s.ServiceNames() {
		d.services[name] = d.box(name, depth[name])
		d.services[name].Proxy = proxies(s, s.Services[name])
	}
	for _, l := range s.Load {
		if s.PathOf(l.Call()).Beside != scenario.NoProxy {
			d.clients[l.Label()].Proxy = "proxy out"
		}
		d.join(d.clients[l.Label()], d.services[l.To], link{breakers: s.BreakersOf(l.Label(), l.Call())})
	}
	for _, name := range s.ServiceNames() {
		for l := range uses(s, name) {
			from := d.services[name]
			if l.queued {
				from = d.queue(l)
			}
			d.join(from, d.services[l.to], l)
		}
	}
	if s.HasStore() {
		d.addStore(s)
	}
	if len(d.Arrows)*among > mostArrows {
		return nil
	}
	d.arrange()
	return d
}

// queue returns the box of the messages that l sends.
func (d *diagram) queue(l link) *box {
	name, sender := l.from+"/"+l.to, d.services[l.from]
	if d.queues[name] == nil {
		d.queues[name] = d.box("queue for "+l.to, sender.column+1)
		d.join(sender, d.queues[name], link{})
	}
	return d.queues[name]
}

// addStore draws the store to the right of the services that share their state in it.
func (d *diagram) addStore(s *scenario.Scenario) {
	var users []*box
	column := 1
	for _, name := range s.ServiceNames() {
		if sharesState(s, s.Services[name]) {
			users, column = append(users, d.services[name]), max(column, d.services[name].column+1)
		}
	}
	d.store = d.box((&scenario.Fault{Store: true}).Target(), column)
	for _, user := range users {
		d.join(user, d.store, link{background: true})
	}
}

func (d *diagram) box(name string, column int) *box {
	b := &box{place: d.add(column, boxHeight), Name: name}
	d.Boxes = append(d.Boxes, b)
	return b
}

// join gives two boxes one arrow, however many calls they have between them.
func (d *diagram) join(from, to *box, l link) {
	if from == to {
		return
	}
	i := slices.IndexFunc(d.Arrows, func(a *arrow) bool { return a.way[0] == from.place && a.way[len(a.way)-1] == to.place })
	if i < 0 {
		i, d.Arrows = len(d.Arrows), append(d.Arrows, &arrow{Background: l.background, way: d.connect(from.place, to.place)})
	}
	d.Arrows[i].breakers = append(d.Arrows[i].breakers, l.breakers...)
}
