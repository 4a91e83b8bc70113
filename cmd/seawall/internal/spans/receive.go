package spans

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // Collectors compress by default.
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

const (
	mostConnections = 1024
	mostRequests    = 4 // in memory at once; the others wait
	requestTimeout  = 30 * time.Second
	shutdownGrace   = 2 * time.Second

	jsonType, protobufType = "application/json", "application/x-protobuf"
)

// Receive takes OTLP traces over HTTP and gRPC, both on one listener, until ctx ends. That
// is no error, and neither is it if no span came. It closes the listener. Progress is not called.
func (r *Recording) Receive(ctx context.Context, listener net.Listener) error {
	progress := r.Progress
	r.Progress = nil
	defer func() { r.Progress = progress }()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	rc := &receiver{recording: r, stop: stop, places: make(chan struct{}, mostRequests)}
	rc.grpc = grpc.NewServer(grpc.ForceServerCodec(rawCodec{}), grpc.MaxRecvMsgSize(largestRequest))
	rc.grpc.RegisterService(&grpc.ServiceDesc{
		ServiceName: "opentelemetry.proto.collector.trace.v1.TraceService",
		Methods:     []grpc.MethodDesc{{MethodName: "Export", Handler: rc.export}},
	}, nil)
	defer rc.grpc.Stop()
	server := &http.Server{Handler: rc, ReadTimeout: requestTimeout, IdleTimeout: 2 * time.Minute, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	defer server.Close()

	served := make(chan error, 1)
	go func() { served <- server.Serve(netutil.LimitListener(listener, mostConnections)) }()
	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		_ = server.Shutdown(grace) // A request that takes longer is told to go elsewhere.
		if err = <-served; errors.Is(err, http.ErrServerClosed) {
			err = nil
		}
	}
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.recording = nil
	return cmp.Or(rc.failed, err)
}

type receiver struct {
	grpc   *grpc.Server
	places chan struct{}
	stop   func()

	mu        sync.Mutex
	recording *Recording // nil once it takes no more
	failed    error
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case rc.places <- struct{}{}:
		defer func() { <-rc.places }()
	case <-r.Context().Done():
		return
	}
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // A malformed one is none of ours.
	switch encoding := r.Header.Get("Content-Encoding"); {
	case strings.HasPrefix(media, "application/grpc"):
		r.Body = http.MaxBytesReader(w, r.Body, 2*largestRequest) // gRPC reads ahead with no limit of its own.
		rc.grpc.ServeHTTP(w, r)
	case r.URL.Path != "/v1/traces":
		http.Error(w, "only traces are taken, at /v1/traces", http.StatusNotFound)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "send traces with POST", http.StatusMethodNotAllowed)
	case media != jsonType && media != protobufType:
		http.Error(w, "send "+protobufType+" or "+jsonType, http.StatusUnsupportedMediaType)
	case encoding != "" && encoding != "identity" && encoding != "gzip":
		http.Error(w, "compress with gzip, or not at all", http.StatusUnsupportedMediaType)
	default:
		body, err := readBody(w, r.Body, encoding == "gzip")
		if err == nil {
			err = rc.take(body, media == jsonType)
		}
		answer(w, media, err)
	}
}

func readBody(w http.ResponseWriter, body io.ReadCloser, compressed bool) (data []byte, err error) {
	if compressed {
		body, err = gzip.NewReader(body)
	}
	if err == nil {
		data, err = io.ReadAll(http.MaxBytesReader(w, body, largestRequest))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, status.Errorf(codes.ResourceExhausted, "a request may have %d MiB; send smaller batches", largestRequest>>20)
	} else if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "the body cannot be read: %v", err)
	}
	return data, nil
}

var httpStatuses = map[codes.Code]int{
	codes.OK: http.StatusOK, codes.InvalidArgument: http.StatusBadRequest,
	codes.ResourceExhausted: http.StatusRequestEntityTooLarge, codes.Unavailable: http.StatusServiceUnavailable,
}

// answer writes an empty response, or else a Status, in the request's encoding.
func answer(w http.ResponseWriter, media string, err error) {
	marshal := proto.Marshal
	if media == jsonType {
		marshal = protojson.Marshal
	}
	s := status.Convert(err)
	body := []byte{}
	if err != nil {
		body, _ = marshal(s.Proto()) // It holds a number and valid text.
	} else if media == jsonType {
		body = []byte("{}")
	}
	w.Header().Set("Content-Type", media)
	w.WriteHeader(httpStatuses[s.Code()])
	_, _ = w.Write(body) // The sender has left.
}

// export is gRPC's handler.
func (rc *receiver) export(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	var body []byte
	if err := decode(&body); err != nil {
		return nil, err
	}
	return new([]byte), rc.take(body, false)
}

// take adds the spans of a request. Its error is a gRPC status.
func (rc *receiver) take(body []byte, isJSON bool) (err error) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if rc.recording == nil || rc.failed != nil {
		return status.Error(codes.Unavailable, "the recording is over")
	}
	x := newExport(rc.recording)
	if isJSON {
		err = x.readJSON(bytes.NewReader(body))
	} else {
		err = x.readProtobuf(bufio.NewReader(bytes.NewReader(body)), false)
	}
	if rc.failed = x.finish(); rc.failed != nil {
		rc.stop()
		return status.Error(codes.Unavailable, rc.failed.Error())
	}
	rc.recording.notes[unreadable] += x.rejected
	switch {
	case err != nil || x.spans > 0:
	case x.rejected > 0:
		err = fmt.Errorf("of its first span, %w", x.firstRejection)
	case x.strangers+x.otherSignals > 0:
		err = errors.New("it seems to be " + x.signs.identify())
	}
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "the request is not OTLP traces: %v", err)
	}
	return nil
}

// rawCodec hands messages over as bytes. Decoding a whole request at once could take a hundred times its size.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (rawCodec) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = data
	return nil
}
