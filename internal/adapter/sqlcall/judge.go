package sqlcall

import (
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// A stateError is an error that the server has sent. Both pgx and lib/pq have these.
type stateError interface {
	error
	SQLState() string
}

// An unsentError is one of pgx's, which knows whether it has written anything.
type unsentError interface {
	error
	SafeToRetry() bool
}

// The SQLSTATE codes and classes that mean more than a mistake in the statement.
var (
	// serialization_failure and deadlock_detected
	lostRaces = []string{"40001", "40P01"}
	// no data, cardinality, bad data, constraints, a view's check option, and a function's RAISE
	answers = []string{"02", "21", "22", "23", "40002", "44", "P0"}
	// lock_not_available, which the statement has asked for in place of a wait
	busy = []string{"55P03"}
	// a connection that broke, perhaps beyond a pooler, and statement_completion_unknown
	unknowns = []string{"08", "40003"}
	// a standby, a lack of resources, a shutdown or statement timeout, and faults of the system or server
	failures = []string{"25006", "53", "57", "58", "F0", "XX"}
)

func stateOf(err error) string {
	if sent, ok := errors.AsType[stateError](err); ok {
		return sent.SQLState()
	}
	return ""
}

func among(state string, classes []string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(state, class) })
}

// judge returns the verdict on a statement or a commit. If the server has reported an
// error and goes on talking, it has undone the work. Any other error with a sound
// connection is the caller's own, such as a value that cannot be scanned.
//
// [database/sql/driver.ErrBadConn] proves nothing here, since some drivers return it after they have sent.
func judge(err error, alive func() bool) *verdict.Verdict {
	switch state := stateOf(err); {
	case seawall.OutcomeOf(err) != seawall.Failure: // It is a cancellation, or has a mark that the guard will heed.
		return verdict.Ignored(err)
	case among(state, lostRaces):
		return verdict.LostRace(err)
	case among(state, answers):
		return verdict.Answer(seawall.Permanent(err)).Unstarted()
	case errors.Is(err, sql.ErrNoRows):
		return verdict.Answer(seawall.Permanent(err))
	case among(state, unknowns) || !alive():
		return verdict.Failure(err)
	case among(state, failures):
		return verdict.Failure(err).Unstarted()
	case among(state, busy):
		return verdict.Ignored(seawall.Blameless(err)).Unstarted().Restrict(verdict.Never)
	case state != "":
		return verdict.CallersOwn(err).Unstarted()
	}
	return verdict.CallersOwn(err)
}

// judgeInjected takes a fault's error for the server's if it has a code, and otherwise for a broken connection.
func judgeInjected(err error) *verdict.Verdict {
	v := judge(err, func() bool { return stateOf(err) != "" })
	if verdict.Unstarted(err) {
		v.Unstarted()
	}
	return v
}

// atMostOnce forbids a repeat of work that may have run.
func atMostOnce(v *verdict.Verdict) *verdict.Verdict {
	if v.MayHaveRun() {
		v.Restrict(verdict.Never)
	}
	return v
}
