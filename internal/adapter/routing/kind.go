package routing

import (
	"hash/fnv"
	"strconv"
	"strings"
	"unique"
)

const (
	// A path's shape is its first segments. Deeper ones seldom change the work.
	shapeDepth = 4
	// A longer segment is a token or a title.
	longestWord = 24
)

// Kind names the kind of work of an HTTP request, for the shedder. That is the first of
// the patterns, which matched the request, that stands for one endpoint. With none, it is
// a hash of the path's shape, such as "/users/*/orders". Kinds are shown in stats and logs,
// and a shape may still hold a name or a token. Kinds in use cost no allocation.
func Kind(method, path string, patterns ...string) string {
	var buffer [128]byte
	kind := append(append(buffer[:0], method...), ' ')
	for _, pattern := range patterns {
		switch {
		case pattern == "" || strings.HasSuffix(pattern, "/") || strings.HasSuffix(pattern, "...}"):
		case strings.Contains(pattern, " "): // It has a method.
			return pattern
		default:
			return intern(append(kind, pattern...))
		}
	}
	var shape [shapeDepth * (longestWord + 1)]byte
	hash := fnv.New32a()
	hash.Write(appendShape(shape[:0], path))
	return intern(strconv.AppendUint(append(kind, "path#"...), uint64(hash.Sum32()>>8), 16))
}

func intern(text []byte) string { return unique.Make(string(text)).Value() }

func appendShape(shape []byte, path string) []byte {
	for depth, more := 0, true; more && depth < shapeDepth; depth++ {
		var segment string
		if segment, path, more = strings.Cut(strings.TrimPrefix(path, "/"), "/"); !IsWord(segment) {
			segment = "*"
		}
		shape = append(append(shape, '/'), segment...)
	}
	return shape
}

// IsWord tells a segment such as "orders" or "v2" from an id, an address or a file's name.
func IsWord(segment string) bool {
	if len(segment) > longestWord {
		return false
	}
	for i, c := range []byte(segment) {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '-' || c == '_'
		version := '0' <= c && c <= '9' && i > 0 && len(segment) <= len("v10") && segment[0] == 'v'
		if !letter && !version {
			return false
		}
	}
	return true
}
