package rpc_test

import (
	"encoding/base64"
	"math"
	"net/http"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/seawall-go/seawall/internal/adapter/rpc"
)

func asking(t testing.TB, delay *durationpb.Duration) []byte {
	s, err := status.New(codes.ResourceExhausted, "slow down").WithDetails(&errdetails.ErrorInfo{Reason: "QUOTA"}, &errdetails.RetryInfo{RetryDelay: delay})
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := proto.Marshal(s.Proto())
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func waitFor(details string, pushback ...string) time.Duration {
	fields := http.Header{"Grpc-Status-Details-Bin": {details}, "Grpc-Retry-Pushback-Ms": pushback}
	return rpc.Status{Code: rpc.ResourceExhausted, Fields: fields}.Reply(nil).RetryAfter
}

func TestRetryInfoAsksForAWaitUnlessPushbackDoes(t *testing.T) {
	for delay, want := range map[*durationpb.Duration]time.Duration{
		{Seconds: 300, Nanos: 5e8}: 300500 * time.Millisecond,
		{Nanos: 1e6}:               time.Millisecond,
		{Seconds: math.MaxInt64}:   1 << 32 * time.Second,
		{Seconds: -1}:              0,
		{Nanos: -1}:                0,
		nil:                        0,
	} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding} {
			details := encoding.EncodeToString(asking(t, delay))
			if got, pushed := waitFor(details), waitFor(details, "7"); got != want || pushed != 7*time.Millisecond {
				t.Errorf("%v: got %v, and %v with pushback", delay, got, pushed)
			}
		}
	}
}

func FuzzRetryInfo(f *testing.F) {
	whole := asking(f, durationpb.New(time.Minute))
	for n := range whole {
		f.Add(whole[:n+1])
	}
	f.Fuzz(func(t *testing.T, details []byte) {
		if wait := waitFor(base64.StdEncoding.EncodeToString(details)); wait < 0 {
			t.Errorf("got %v", wait)
		}
	})
}
