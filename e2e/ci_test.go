package e2e

import "testing"

// The tests' helpers skip for a missing server unless CI is set.
func TestAMissingServerIsAFailureInCI(t *testing.T) {
	const script = `printf '#!/bin/sh\necho "$1 $CI"\n' >"$BIN/make" && chmod +x "$BIN/make" && PATH="$BIN:$PATH" .ci/run`
	if got := sh(t, "..", script, "CI=", "BIN="+t.TempDir()); got != "lint true\ntest true" {
		t.Errorf("make was given %q", got)
	}
}
