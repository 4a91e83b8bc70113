package spans

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A catalog gives numbers to the names and processes of a recording, for its records.
type catalog struct {
	texts     []string // The first is empty.
	textIDs   map[string]uint32
	processes []process
	origins   map[origin]uint32
	services  map[string]uint32
	guesses   map[guess]usage
}

type process struct {
	service uint32 // a text
	replica int
}

// A guess is a name that one service's spans of one kind have.
type guess struct {
	service uint32
	kind    Kind
	name    uint32
}

// usage counts the spans that have a name. Found leaves out those that got a 404.
type usage struct{ spans, found int }

func (u usage) plus(other usage) usage { return usage{u.spans + other.spans, u.found + other.found} }

func newCatalog() *catalog {
	return &catalog{
		texts: []string{""}, textIDs: map[string]uint32{"": 0},
		origins: map[origin]uint32{}, services: map[string]uint32{}, guesses: map[guess]usage{},
	}
}

// text numbers a text, whatever the limit.
func (c *catalog) text(text string) uint32 {
	id, known := c.textIDs[text]
	if !known {
		id, text = uint32(len(c.texts)), strings.Clone(text)
		c.texts, c.textIDs[text] = append(c.texts, text), id
	}
	return id
}

// name numbers a name. Once there are too many, a new one keeps only its beginning, and later nothing.
func (c *catalog) name(name string, notes *notes) uint32 {
	if id, known := c.textIDs[name]; known {
		return id
	}
	if len(c.texts) >= mostNames {
		notes.add(tooManyNames)
		name = beginningOf(name)
		if _, known := c.textIDs[name]; !known && len(c.texts) >= mostNames+mostNames/10 {
			name = "other"
		}
	}
	return c.text(name)
}

func (c *catalog) process(o origin) (uint32, error) {
	id, known := c.origins[o]
	if !known && len(c.processes) >= mostProcesses {
		o.instance = ""
		id, known = c.origins[o]
	}
	if known {
		return id, nil
	}
	if _, known := c.services[o.service]; !known && len(c.services) == mostServices {
		return 0, fmt.Errorf("the spans name more than %d services; export those of one system", mostServices)
	}
	id, service := uint32(len(c.processes)), c.text(o.service)
	c.processes, c.origins[o], c.services[o.service] = append(c.processes, process{service: service}), id, service
	return id, nil
}

// enter completes the record of e.
func (c *catalog) enter(e *entry, notes *notes) (err error) {
	r := &e.record
	if r.process, err = c.process(e.origin); err != nil {
		return err
	}
	r.name, r.method, r.peer = c.name(e.name, notes), c.name(e.method, notes), c.name(e.peer, notes)
	if g := c.guessOf(r); r.flags.has(guessed) && (len(c.guesses) < 2*mostNames || c.guesses[g].spans > 0) {
		one := usage{spans: 1, found: 1}
		if r.code == http.StatusNotFound {
			one.found = 0
		}
		c.guesses[g] = c.guesses[g].plus(one)
	}
	return nil
}

func (c *catalog) guessOf(r *record) guess { return guess{c.service(r), r.kind, r.name} }

func (c *catalog) service(r *record) uint32 { return c.processes[r.process].service }

// numberReplicas returns all processes, in an order that does not depend on that of the spans.
func (c *catalog) numberReplicas() (ordered []uint32) {
	origins := make([]origin, len(c.processes))
	for o, id := range c.origins {
		origins[id], ordered = o, append(ordered, id)
	}
	slices.SortFunc(ordered, func(a, b uint32) int {
		return cmp.Or(strings.Compare(origins[a].service, origins[b].service), strings.Compare(origins[a].instance, origins[b].instance))
	})
	replicas := map[uint32]int{}
	for _, id := range ordered {
		if p := &c.processes[id]; origins[id].instance != "" {
			replicas[p.service]++
			p.replica = replicas[p.service]
		}
	}
	return ordered
}
