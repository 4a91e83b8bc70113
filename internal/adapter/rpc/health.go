package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Each of the two messages of gRPC's health checking protocol has one field, whose number is 1.
const (
	serviceTag = 1<<3 | 2 // a string
	statusTag  = 1 << 3   // a number
	serving    = 1
)

// CheckHealth asks the method at url whether service is serving. The empty name stands for the whole server.
func CheckHealth(ctx context.Context, transport http.RoundTripper, url, service string) error {
	question := append(binary.AppendUvarint([]byte{serviceTag}, uint64(len(service))), service...)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(Frame(0, question)))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if !GRPC.Frames(resp.StatusCode, resp.Header) {
		return fmt.Errorf("the answer to a gRPC health check is not gRPC: status %d", resp.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, largestEnd))
	if err != nil {
		return err
	}
	code, early := CodeIn(resp.Header)
	if !early {
		code = NewScanner(resp.Header).End(resp.Trailer).Code
	}
	switch {
	case code != OK:
		return fmt.Errorf("the gRPC health check ended with the status %v", code)
	case len(body) < prefixSize || !bytes.HasPrefix(body[prefixSize:], []byte{statusTag, serving}):
		return errors.New("the gRPC health check says that it is not serving")
	}
	return nil
}
