package policyfile

import "maps"

// SpreadDryRun returns a copy of f in which each gate and guard is a dry run, if the file is one.
func (f File) SpreadDryRun() File {
	if !f.DryRun {
		return f
	}
	f.Inbound, f.Outbound = maps.Clone(f.Inbound), maps.Clone(f.Outbound)
	for name, gate := range f.Inbound {
		gate.DryRun = true
		f.Inbound[name] = gate
	}
	for name, guard := range f.Outbound {
		guard.DryRun = true
		f.Outbound[name] = guard
	}
	return f
}
