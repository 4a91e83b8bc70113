// Package e2e tests the built command, with real stores and a broken network. It
// is a module of its own, so that users do not inherit its tools.
package e2e
