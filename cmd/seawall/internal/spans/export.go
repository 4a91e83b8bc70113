package spans

import (
	"cmp"
	"runtime"
)

// An export is the reading of one file or request. One goroutine cuts it into pieces,
// others decode batches of those, and the first adds their spans to the recording, in order.
type export struct {
	recording *Recording
	batch     *batch   // that is being filled
	decoding  []*batch // oldest first
	spare     []*batch
	failed    error // of the recording

	pieces, spans           int
	rejected                int
	firstRejection          error
	strangers, otherSignals int   // values that are not spans
	signs                   signs // of those
}

type format uint8

const (
	otlpJSON format = iota
	otlpProtobuf
	jaegerTrace
	zipkinSpan
)

// A piece is a span, or a trace of Jaeger's.
type piece struct {
	format   format
	resource *resource // OTLP's
	end      int       // in the batch's data
}

// A batch is enough pieces to be worth a goroutine.
type batch struct {
	data   []byte
	pieces []piece

	done     chan struct{}
	entries  []entry
	rejected []error
	scratch  []byte
}

const batchBytes, batchPieces = 256 << 10, 2048

func newExport(r *Recording) *export { return &export{recording: r, batch: new(batch)} }

// endPiece ends the piece that has been appended to the batch's data.
func (x *export) endPiece(f format, r *resource) error {
	b := x.batch
	b.pieces = append(b.pieces, piece{f, r, len(b.data)})
	x.pieces++
	switch {
	case r == nil || r.complete:
		return x.dispatchIfFull()
	case len(b.data) > mostWaitingBytes || len(b.pieces) > mostWaitingSpans:
		return b.setAside(r)
	}
	return nil
}

func (x *export) dispatchIfFull() error {
	if len(x.batch.data) < batchBytes && len(x.batch.pieces) < batchPieces {
		return nil
	}
	const mostAtOnce = 8 // One goroutine cannot cut pieces for more.
	return x.dispatch(min(runtime.GOMAXPROCS(0), mostAtOnce))
}

func (x *export) reject(cause error) {
	x.rejected++
	x.firstRejection = cmp.Or(x.firstRejection, cause)
}

// dispatch starts to decode the batch, and waits until no more than most are being decoded.
func (x *export) dispatch(most int) error {
	b := x.batch
	if len(b.data) > largestSpan { // Several of this size would take too much memory.
		most = 0
	}
	b.done = make(chan struct{})
	go b.decode()
	for x.decoding = append(x.decoding, b); len(x.decoding) > most; x.decoding = x.decoding[1:] {
		x.collect(x.decoding[0])
	}
	if x.batch = new(batch); len(x.spare) > 0 {
		x.batch, x.spare = x.spare[0], x.spare[1:]
	}
	x.recording.showReading()
	return x.failed
}

// finish adds all pieces that have ended.
func (x *export) finish() error { return x.dispatch(0) }

func (x *export) collect(b *batch) {
	<-b.done
	for _, cause := range b.rejected {
		x.reject(cause)
	}
	x.spans += len(b.entries)
	for i := 0; i < len(b.entries) && x.failed == nil; i++ {
		x.failed = x.recording.add(&b.entries[i])
	}
	if len(b.data) <= largestSpan {
		x.spare = append(x.spare, &batch{data: b.data[:0], pieces: b.pieces[:0], entries: b.entries[:0], scratch: b.scratch})
	}
}

func (b *batch) beginOf(piece int) int {
	if piece == 0 {
		return 0
	}
	return b.pieces[piece-1].end
}

func (b *batch) truncate(pieces int) {
	b.data, b.pieces = b.data[:b.beginOf(pieces)], b.pieces[:pieces]
}

func (b *batch) decode() {
	defer close(b.done)
	for i, p := range b.pieces {
		var err error
		switch data := b.data[b.beginOf(i):p.end]; p.format {
		case jaegerTrace:
			err = b.decodeJaeger(data)
		case zipkinSpan:
			err = b.decodeZipkin(data)
		default:
			err = b.decodeOTLP(data, p)
		}
		if err != nil {
			b.rejected = append(b.rejected, err)
		}
	}
}
