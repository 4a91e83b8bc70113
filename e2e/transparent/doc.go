// Package transparent holds the differential test of the proxy. It plays seeded
// conversations on raw sockets straight to an upstream, and through Seawall, nginx and
// haproxy, and compares what both ends saw. See docs/transparency.md.
package transparent
