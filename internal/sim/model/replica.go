package model

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/seawall-go/seawall/inbound"
	"github.com/seawall-go/seawall/internal/env"
	"github.com/seawall-go/seawall/internal/sim/result"
)

// A Replica is one place for a process of a service. It outlives the process's restarts.
type Replica struct {
	sys      *System
	service  *service
	number   int // from 1
	id       string
	instance atomic.Pointer[instance]
	faults   faults
	workers  slots
	cpu      *processor      // nil if no request takes CPU time
	usage    *meter          // of the workers; nil unless an autoscaler follows them
	active   *activeRequests // nil if nothing can end them
	crashed  *env.Signal     // nil if it cannot crash
	overrun  atomic.Int64    // how late real timers have been, which later work makes up for
}

func (r *Replica) build() error {
	s := r.service
	if s.UsesCPU() {
		r.cpu = newProcessor(r.sys, cmp.Or(s.Cores, 1))
	} else if s.Autoscale != nil {
		r.usage = new(meter)
	}
	in, err := r.newInstance(r.inService())
	if err != nil {
		return err
	}
	r.instance.Store(in)
	r.addFaults()
	if r.inService() {
		r.sys.jobs = append(r.sys.jobs, in.loops...)
	}
	return r.sys.Network.Listen(r)
}

// Gate returns the gate of the running process, or nil if the service is
// unprotected. A restart makes a new one.
func (r *Replica) Gate() *inbound.Gate { return r.instance.Load().gate }

func (r *Replica) inService() bool { return int64(r.number) <= r.service.count.Load() }

// unreachable reports whether r refuses connections.
func (r *Replica) unreachable(now time.Duration) bool { return !r.inService() || r.faults.at(now).down }

// StopsWhenLeft reports whether a request's context is to end when its caller leaves.
func (r *Replica) StopsWhenLeft() bool { return r.service.StopWhenLeft }

// Serve is what stands behind the gate: it waits for a worker, does the work and
// makes the calls. Its error is a [*Failure].
func (r *Replica) Serve(ctx context.Context, req *Request) (degraded bool, err error) {
	r.crashIfFull()
	if err := r.workers.await(r.workContext(ctx), r.sys.Env); err != nil {
		return false, r.explain(err)
	}
	return r.handle(ctx, req)
}

// Post is Serve for a replica that has no gate and does not stop when left. It
// returns at once, and starts a goroutine only when there is a worker.
func (r *Replica) Post(ctx context.Context, req *Request, reply func(degraded bool, err error)) {
	r.crashIfFull()
	run := func() { reply(r.handle(ctx, req)) }
	place, err := r.workers.take(func() func() { return func() { r.sys.Env.Go(run) } })
	if err != nil {
		reply(false, r.explain(err))
	} else if place == nil {
		r.sys.Env.Go(run)
	}
}

func (r *Replica) explain(err error) error {
	if errors.Is(err, errNoRoom) {
		return failure(result.Refused, "queue_full", r.service.name)
	}
	return Explain(err, r.service.name)
}

// workContext returns the context that ends a request's own waits and work.
func (r *Replica) workContext(ctx context.Context) context.Context {
	if r.service.StopWhenLeft {
		return ctx
	}
	return r.sys.Life
}

// handle serves a request that has a worker, and gives the worker back.
func (r *Replica) handle(ctx context.Context, req *Request) (degraded bool, err error) {
	defer r.workers.release()
	req.handled.Store(true)
	h := r.instance.Load().handlers[req.Link.Handler]
	began := r.sys.Now()
	if r.usage != nil {
		r.usage.add(began, 1)
		defer func() { r.usage.add(r.sys.Now(), -1) }()
	}
	var c condition
	if r.cpu == nil && r.crashed == nil { // Work alone foresees every fault.
		c, err = r.work(r.workContext(ctx), h.Work.Draw(r.sys.random))
	} else {
		c, err = r.computeAndWork(r.workContext(ctx), h)
	}
	r.sys.recorder.Work(req.arrival, r.service.index, r.sys.Now()-began, req.abandoned())
	switch {
	case err != nil:
		return false, r.explain(err)
	case c.down:
		return false, failure(result.Failed, "down", r.service.name)
	case r.sys.happens(either(c.errors, *h.Errors)):
		return false, failure(result.Failed, "error", r.service.name)
	case req.Link.background:
		return false, nil
	case !req.Link.Reads():
		r.sys.recorder.Write(req.arrival, r.service.index, req.logical.runs.Add(1) > 1)
	}
	from := Origin{Key: r.id, arrival: req.arrival, parent: req, logical: req.logical, identity: req.identity, span: req.span}
	if r.active == nil || len(h.stages) == 0 {
		return h.call(ctx, from)
	}
	if !r.whileUp(ctx, func(ctx context.Context) { degraded, err = h.call(ctx, from) }) {
		return false, failure(result.Failed, "down", r.service.name)
	}
	return degraded, err
}

// computeAndWork is work with CPU time before it, which a crash can end at any instant.
func (r *Replica) computeAndWork(ctx context.Context, h *handler) (c condition, err error) {
	run := func(ctx context.Context) {
		if r.cpu != nil {
			err = r.cpu.compute(ctx, h.CPU.Draw(r.sys.random))
		}
		if err == nil {
			c, err = r.work(ctx, h.Work.Draw(r.sys.random))
		}
	}
	if r.active == nil {
		run(ctx)
	} else if !r.whileUp(ctx, run) {
		return condition{down: true}, nil
	}
	return c, err
}

// work passes the time that a healthy replica would take, at the pace that the
// faults allow from moment to moment. It returns the condition at its end.
func (r *Replica) work(ctx context.Context, left time.Duration) (condition, error) {
	if overrun := time.Duration(r.overrun.Swap(0)); overrun > 0 {
		credit := min(overrun, left)
		left -= credit
		r.overrun.Add(int64(overrun - credit))
	}
	for now := r.sys.Now(); ; {
		c := r.faults.at(now)
		end := later(now, env.Scale(left, c.slow))
		switch {
		case c.down:
			return c, nil
		case c.hung:
			end = never
		case left == 0:
			return c, nil
		}
		if err := r.sys.Env.Wait(ctx, nil, r.sys.start.Add(min(end, c.until))); err != nil {
			return c, err
		}
		if end <= c.until {
			// More than a timer's usual slack is a pause of the machine, and is not made up for.
			const slack = 2 * time.Millisecond
			if late := min(r.sys.Now()-end, slack); r.overrun.Load() < int64(slack) {
				r.overrun.Add(int64(late))
			}
			return c, nil
		}
		if !c.hung {
			left = max(left-env.Scale(c.until-now, 1/c.slow), 0)
		}
		now = c.until
	}
}
