package spans

import "strings"

// Libraries record the steps around a call as if they were calls: taking a connection from
// a pool, resolving a name, or reading rows. As calls they would add services that do not
// exist, and a wait for a pool would become the work of its database. So they are the caller's own time.

var (
	// networkSteps and databaseSteps have the names of such spans in the instrumentation of Node.js, Go and Python.
	networkSteps  = setOf("tcp.connect tls.connect ipc.connect dns.lookup dns.resolve http.getconn http.dns http.connect http.tls redis.dial")
	databaseSteps = setOf("connect pg.connect pg-pool.connect pool.acquire redis-connect sql.connector.connect sql.conn.reset_session sql.rows")
)

// isDriverSpan reports whether a name is one that the wrappers of Go's database/sql give. Their spans may have no attributes.
func isDriverSpan(name string) bool { return strings.HasPrefix(name, "sql.") }

// markSetUp makes e internal if it is such a step.
func markSetUp(e *entry, name string) {
	if (e.kind == Client || e.kind == Internal) && (networkSteps[name] || e.flags.has(database) && databaseSteps[name]) {
		e.kind, e.flags = Internal, e.flags&^database|setUp
	}
}
