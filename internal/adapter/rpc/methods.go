package rpc

import "strings"

// Methods is a set of methods and whole services, without their outer slashes.
type Methods map[string]bool

// Add adds names such as "/shop.Cart/Get" and "/shop.Cart/".
func (m Methods) Add(names []string) {
	for _, name := range names {
		m[strings.Trim(name, "/")] = true
	}
}

// Has reports whether the set holds the method that path ends with.
func (m Methods) Has(path string) bool {
	slash := strings.LastIndexByte(path, '/')
	if slash <= 0 {
		return false
	}
	start := strings.LastIndexByte(path[:slash], '/') + 1
	return start < slash && (m[path[start:]] || m[path[start:slash]])
}
