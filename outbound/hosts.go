package outbound

// Host returns the guard for one of many hosts that share g's settings, such as
// the receivers of webhooks. It has its own state and Stats, is named
// "NAME/HOST", and follows g's updates, observers, classifier and Force. Past
// Config.MaxHosts, the guard used longest ago is forgotten.
func (g *Guard) Host(host string) *Guard {
	g.mu.Lock()
	defer g.mu.Unlock()
	guard, ok := g.hosts.Get(host)
	if ok {
		return guard
	}
	// None of these can fail, since g has taken the same. The hooks come last,
	// because no observer may be called under the lock.
	c := g.settings.Load().Config
	guard, _ = newGuard(g.env, c.forHost(host))
	_ = guard.Force(g.forced)
	if g.store != nil {
		_ = guard.UseStore(g.store)
	}
	guard.hooks, guard.host = g.hooks, host
	g.hosts.Put(host, guard, c.MaxHosts)
	return guard
}

// Hosts returns the guards that [Guard.Host] keeps, the latest used first.
func (g *Guard) Hosts() []*Guard {
	g.mu.Lock()
	defer g.mu.Unlock()
	guards := make([]*Guard, 0, g.hosts.Len())
	for _, guard := range g.hosts.All() {
		guards = append(guards, guard)
	}
	return guards
}

func (c Config) forHost(host string) Config {
	if c.Name != "" {
		host = c.Name + "/" + host
	}
	c.Name = host
	return c
}
