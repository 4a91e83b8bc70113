package ratelimit_test

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/seawall-go/seawall/ratelimit"
)

func FuzzARateIsRefusedOrLimitsAndSurvivesItsText(f *testing.F) {
	for _, text := range []string{"100/s", " 10 PER 30 secs", "5/1h30m", "1/106751d", "9223372036854775807/1ns", "0/s", "1/-1s", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		before := ratelimit.Per(7, time.Hour)
		rate := before
		if err := rate.UnmarshalText([]byte(text)); err != nil {
			if rate != before || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("%q left the rate %v, and the error %q", text, rate, err)
			}
			return
		}
		if strings.TrimSpace(text) != "" && (rate.Count < 1 || rate.Period <= 0) {
			t.Fatalf("%q was read as %#v", text, rate)
		}
		var again ratelimit.Rate
		if err := again.UnmarshalText([]byte(rate.String())); err != nil || again != rate {
			t.Fatalf("%q was written as %v, and read as %v, %v", text, rate, again, err)
		}
		limiter, err := ratelimit.New(ratelimit.Config{Rate: rate})
		if err == nil {
			_, err = limiter.Reserve(t.Context(), ratelimit.Request{})
		}
		if err != nil {
			t.Fatalf("%v refuses its first call: %v", rate, err)
		}
	})
}
