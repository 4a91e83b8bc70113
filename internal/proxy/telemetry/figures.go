package telemetry

// Figures are the state of a proxy, as its metrics show it.
type Figures struct {
	LogDropped, AccessLogDropped, SpansDropped int64
	Listeners                                  []ListenerFigures
}

// ListenerFigures are those of one listener. Its routes, backends and upstreams are those now in force.
type ListenerFigures struct {
	Address          string
	Clients          int
	Routes, Backends map[string]bool
	Upstreams        map[string]UpstreamFigures
}

// UpstreamFigures are those of one upstream.
type UpstreamFigures struct {
	// Down means that it fails its health checks, or is set aside.
	Down     bool
	InFlight int64
}
