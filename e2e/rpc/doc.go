// Package rpc tests package seawallhttp with connect-go, grpc-go and chi.
package rpc
