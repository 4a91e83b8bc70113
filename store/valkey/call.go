package valkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	client "github.com/valkey-io/valkey-go"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/adapter/storeguard"
	"github.com/seawall-go/seawall/internal/call/hints"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

const (
	// mostRounds allows for finding the shard, a moved slot, a migrating key and an unknown script.
	mostRounds = 6
	// leastClaimTime is how long a claim may be under way, if its attempt lasts that long.
	leastClaimTime = time.Second
)

var errLate = errors.New("the claim of a key reached it too late")

// A call is one run of a script. Each command that it sends is one attempt of a guard.
type call struct {
	store  *Store
	script *script
	key    string
	args   []string
	// books means that it counts against a rate limit, and so must not run twice.
	books bool
	// claims means that it is a swap that a later one may undo, and so must not arrive after that.
	claims bool

	// What the servers have said of how to send it.
	node                 *node // in place of the key's owner
	whole, asking, fresh bool

	guards     *guards
	address    string
	again      bool
	mayHaveRun bool
	reply      client.ValkeyResult
}

// run returns an error for which [seawall.NeverRan] is true only if every command that was sent was refused.
func (c *call) run(ctx context.Context) error {
	s := c.store
	c.address = s.config.seeds[0]
	if c.books {
		// A token that may have been taken puts no keyed work around it in doubt.
		ctx = hints.WatchDoubt(ctx)
	}
	err := c.follow(ctx)
	if err == nil {
		return nil
	}
	if s.nodes.ctx.Err() != nil {
		err = seawall.Permanent(fs.ErrClosed)
	}
	return verdict.Report(fmt.Errorf("the store at %s: %w", c.address, err), !c.mayHaveRun)
}

// follow makes a guarded call, and another for each redirect, all within the time of one.
func (c *call) follow(ctx context.Context) error {
	s, began := c.store, time.Now()
	for round := range mostRounds {
		if err := s.nodes.ctx.Err(); err != nil {
			return err
		}
		c.guards, c.again = c.shard(), false
		do, total := c.guards.keys.Do, storeguard.Keys(s.config.timeout).Timeout.Total
		if c.books {
			do, total = c.guards.limits.Once, s.config.timeout
		}
		if round == 1 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, began.Add(total))
			defer cancel()
		}
		if err := do(ctx, c.attempt); err != nil || !c.again {
			return err
		}
	}
	return fmt.Errorf("it was still redirected after %d tries: %w", mostRounds, c.reply.Error())
}

// shard returns the guards that the call must pass.
func (c *call) shard() *guards {
	n := c.node
	if l := c.store.finder.layout.Load(); n == nil && l != nil && l.spans != nil {
		n = l.owner(c.key)
	}
	if n == nil {
		return c.store.guards
	}
	c.address = n.address
	return n.guards
}

func (c *call) attempt(ctx context.Context) error {
	finder := &c.store.finder
	l, err := finder.await(ctx, c.fresh)
	if err != nil {
		return seawall.NotStarted(err)
	}
	if c.fresh = false; c.shard() != c.guards {
		c.again = true
		return nil
	}
	n := cmp.Or(c.node, l.owner(c.key))
	if n == nil {
		finder.refresh()
		return seawall.Permanent(errors.New("no node of the cluster serves the key's slot"))
	}
	c.address = n.address
	conn, err := n.link.get(ctx)
	if err != nil {
		finder.refresh()
		return seawall.NotStarted(err)
	}
	err = c.send(ctx, conn)
	if code := codeOf(err); code != "" {
		return c.refused(code, err, n, conn)
	}
	if err != nil {
		finder.refresh()
	}
	return err
}

// send writes the command once.
//
// One whose reply does not come may still be on its way, and a release would put back the value
// that a late claim looks for. So a claim carries a deadline, and is given up only when that has
// passed. A renewal or a result has none: it is of use however late, while its claim stands.
func (c *call) send(ctx context.Context, conn *conn) error {
	if err := ctx.Err(); err != nil {
		return seawall.NotStarted(err)
	}
	verb, script := "EVALSHA", c.script.hash
	if c.whole {
		verb, script = "EVAL", c.script.source
	}
	command := conn.B().Arbitrary(verb, script, "1", c.key).Args(c.args...)
	var sent, lapses time.Time
	if c.claims {
		sent = time.Now()
		lapses = sent.Add(max(leastClaimTime, c.store.config.timeout))
		if end, ok := ctx.Deadline(); ok && end.Before(lapses) {
			lapses = end
		}
		command = command.Args(strconv.FormatInt(conn.clock.Read(lapses), 10))
	}
	if c.asking {
		c.reply = conn.DoMulti(ctx, conn.B().Asking().Build(), command.Build())[1]
	} else {
		c.reply = conn.Do(ctx, command.Build())
	}

	err := c.reply.Error()
	switch {
	case err == nil && c.claims:
		return checkInTime(c.reply, conn, sent)
	case err == nil, codeOf(err) != "":
		return err
	case errors.Is(err, errBroken):
		return seawall.NotStarted(err)
	}
	if c.mayHaveRun = true; c.claims {
		select {
		case <-time.After(time.Until(lapses)):
		case <-ctx.Done():
		}
	}
	return err
}

func checkInTime(reply client.ValkeyResult, conn *conn, sent time.Time) error {
	parts, _ := reply.ToArray()
	if len(parts) > 0 {
		if now, _ := parts[0].AsInt64(); now > 0 {
			conn.clock.Learn(now, sent)
		}
	}
	if len(parts) == 1 {
		return seawall.NotStarted(errLate)
	}
	return nil
}

// refused returns what the guard is to hear of a refusal, which is nothing if the call goes on.
func (c *call) refused(code string, err error, from *node, conn *conn) error {
	s := c.store
	switch code {
	case "NOSCRIPT":
		c.whole = true
	case "MOVED", "ASK":
		words := strings.Fields(err.Error())
		to, err := s.nodes.get(endpoint{address: resolve(words[len(words)-1], from.address)})
		if err != nil {
			return seawall.Permanent(err)
		}
		if c.node, c.asking = to, code == "ASK"; !c.asking {
			s.finder.refresh()
		}
		if to == from { // Its name leads to another server now.
			from.link.redial(conn)
		}
	case "READONLY": // After a failover the address, or another, leads to the new primary.
		if c.fresh = from.link.redial(conn); !c.fresh {
			s.finder.refresh()
			return seawall.Permanent(err)
		}
	case "CLUSTERDOWN":
		s.finder.refresh()
		if strings.Contains(err.Error(), "not served") {
			return seawall.Permanent(err)
		}
		return seawall.NotStarted(fmt.Errorf("%w; with cluster-require-full-coverage yes, one lost shard stops all", err))
	default:
		if refusals[code] == ofCall {
			return seawall.Permanent(err)
		}
		return seawall.NotStarted(err)
	}
	c.again = true
	return nil
}
