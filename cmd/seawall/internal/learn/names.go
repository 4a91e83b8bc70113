package learn

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	patterns "github.com/seawall-go/seawall/internal/check/route"
)

var (
	httpMethods = []string{
		http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions,
	}
	notInPath     = regexp.MustCompile(`[^\pL\pN_.~:@=,+-]+`)
	notInWildcard = regexp.MustCompile(`[^A-Za-z0-9_]+`)
	notInGuard    = regexp.MustCompile(`[^\pL\pN_.-]+`)
)

// name gives the routes, loads, guards and locks their names in the scenario.
func (sys *system) name() {
	var services, guards, loads []string
	for _, s := range sys.services {
		services = append(services, s.name)
		s.nameRoutes()
	}
	for _, s := range sys.services {
		if s.lock != nil {
			s.lockName = unique(&services, s.name+"-lock")
		}
		for _, l := range s.links {
			if l.guard.needed() {
				l.guard.name = unique(&guards, notInGuard.ReplaceAllString(l.to.name, "-"), notInGuard.ReplaceAllString(s.name+"-"+l.to.name, "-"))
			}
		}
	}
	for _, l := range sys.loads {
		l.name = unique(&loads, l.label(), l.route.service.name+" "+l.route.path)
	}
}

// label returns the name that the load has if the scenario gives it none.
func (l *load) label() string {
	if l.route.path == "/" {
		return l.route.service.name
	}
	return l.route.path
}

// unique takes the first of the choices that is free, or else the last with a number.
func unique(taken *[]string, choices ...string) string {
	for n := 2; ; n++ {
		for _, name := range choices {
			if !slices.Contains(*taken, name) {
				*taken = append(*taken, name)
				return name
			}
		}
		choices = []string{fmt.Sprintf("%s-%d", strings.TrimSuffix(choices[len(choices)-1], fmt.Sprintf("-%d", n-1)), n)}
	}
}

// nameRoutes gives each route a pattern, and a path that leads to it and to no other.
func (s *service) nameRoutes() {
	var table patterns.Table
	for i, r := range s.routes {
		method, segments := r.request()
		for try := 0; r.match == ""; try++ {
			path := "/" + strings.Join(segments, "/")
			if try > 0 { // It clashes with another, so it gets a path of its own.
				path = fmt.Sprintf("/%d.%d%s", i+1, try, strings.TrimSuffix(strings.NewReplacer("{", "", "}", "").Replace(path), "/"))
			}
			match := strings.TrimSpace(method + " " + path)
			r.path = match
			if path == "/" {
				match += "{$}"
			}
			if table.Add(match) == nil {
				r.match = match
			}
		}
	}
}

// request returns the route's HTTP method, if it has one, and its name as the segments of a path.
func (r *route) request() (method string, segments []string) {
	name := r.name
	if slices.Contains(httpMethods, r.method) && !r.database {
		method = r.method
	}
	if first, rest, _ := strings.Cut(name, " "); slices.Contains(httpMethods, strings.ToUpper(first)) && (method != "" || strings.HasPrefix(rest, "/")) {
		method, name = strings.ToUpper(first), rest
	}
	var wildcards []string
	for segment := range strings.SplitSeq(name, "/") {
		if inner, isWildcard := strings.CutPrefix(segment, "{"); isWildcard && strings.HasSuffix(inner, "}") {
			inner = strings.TrimLeft(notInWildcard.ReplaceAllString(inner, ""), "0123456789")
			for inner == "" || slices.Contains(wildcards, inner) {
				inner = fmt.Sprintf("id%d", len(wildcards)+1+len(inner))
			}
			segments, wildcards = append(segments, "{"+inner+"}"), append(wildcards, inner)
		} else if segment = strings.Trim(notInPath.ReplaceAllString(segment, "-"), "-"); strings.Trim(segment, ".") != "" {
			segments = append(segments, segment)
		}
	}
	return method, segments
}
