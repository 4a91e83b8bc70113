package proxy

import (
	"github.com/seawall-go/seawall/internal/hidden"
	"github.com/seawall-go/seawall/internal/proxy/telemetry"
)

// figures returns what the metrics show of the proxy's state.
func (p *Proxy) figures() telemetry.Figures {
	f := telemetry.Figures{LogDropped: telemetry.DroppedBy(p.logger), AccessLogDropped: p.outputs.Log.Dropped(), SpansDropped: p.outputs.SpansDropped()}
	for _, l := range p.current() {
		s := l.state()
		figures := telemetry.ListenerFigures{Address: s.Listen, Clients: s.Clients, Routes: map[string]bool{}, Backends: map[string]bool{}, Upstreams: map[string]telemetry.UpstreamFigures{}}
		for _, route := range hidden.Of(l.gate.Load()).Config().Routes {
			figures.Routes[route.Match] = true
		}
		for _, u := range s.Upstreams {
			figures.Backends[u.Backend] = true
			same := figures.Upstreams[u.URL] // Several backends may have it.
			figures.Upstreams[u.URL] = telemetry.UpstreamFigures{Down: same.Down || !u.Healthy || u.Aside, InFlight: same.InFlight + u.InFlight}
		}
		f.Listeners = append(f.Listeners, figures)
	}
	return f
}
