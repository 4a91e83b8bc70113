package table_test

import (
	"regexp"
	"testing"

	"github.com/seawall-go/seawall/internal/sim/builtin"
	"github.com/seawall-go/seawall/internal/sim/suite"
	"github.com/seawall-go/seawall/internal/sim/table"
)

func TestTheDemoShowsItsFiguresSideBySide(t *testing.T) {
	scenarios, err := builtin.Read("demo")
	if err != nil {
		t.Fatal(err)
	}
	report, err := suite.Run(t.Context(), scenarios, suite.Options{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	text := table.Comparison(report, "db")
	for _, line := range []string{
		`Requests that succeeded +naive retries +Seawall`,
		`   0- 2s +█{16} 100% +█{16} 100%`,
		`   8-10s  db is slow +·{16}   0% +█·{15}   3%`,
		`  26-28s +·{16}   0% +█{16} 100%`,
		`Wait for an answer: p99 +[\d.]+m?s +[\d.]+m?s`,
		`Calls that reached db +\d\d?,\d{3} +\d{3}`,
		`Time to recover once healed +did not recover +under 1s`,
	} {
		if !regexp.MustCompile(`(?m)^` + line + `$`).MatchString(text) {
			t.Errorf("no line matches %s in:\n%s", line, text)
		}
	}
}
