package httpsend

import (
	"fmt"
	"net/http"
	"strings"
)

// validate refuses what [http.Request.Write] would drop or change without a word.
func validate(req *http.Request) error {
	if req.Method != "" && !isToken(req.Method) {
		return fmt.Errorf("invalid method %q", req.Method)
	}
	for _, fields := range [...]http.Header{req.Header, req.Trailer} {
		for name, values := range fields {
			if !isToken(name) {
				return fmt.Errorf("invalid header field name %q", name)
			}
			for _, value := range values {
				if hasControl(value) {
					return fmt.Errorf("invalid header field value for %q", name) // The value may be a secret.
				}
			}
		}
	}
	return nil
}

var inToken = func() (table [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		table[c] = strings.IndexByte(`"(),/:;<=>?@[\]{}`, c) < 0
	}
	return table
}()

func isToken(text string) bool { return allIn(&inToken, text) }

// allIn reports whether text has bytes, and all are in the set.
func allIn(set *[256]bool, text string) bool {
	for i := range len(text) {
		if !set[text[i]] {
			return false
		}
	}
	return text != ""
}

func hasControl(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' && c != '\t' || c == 0x7f {
			return true
		}
	}
	return false
}
