// Package service tests the library with the other parts of a service: a broker, a cache
// and a vendor. The clients are those that users have, so they are required here only.
package service
