package proxy

import (
	"cmp"
	"errors"
	"io"

	"github.com/seawall-go/seawall"
	"github.com/seawall-go/seawall/internal/call/verdict"
)

// A download is a response's body. The time between its reads is the client's.
type download struct {
	io.ReadCloser
	exchange *exchange
	flushed  bool // each read goes straight to the client
	framed   bool // it may be an RPC's stream, so a wait for its next message makes it a stream, as a wait for the client does
	http2    bool
	read     int
	waiting  bool
}

func (d *download) Read(p []byte) (int, error) {
	x := d.exchange
	if !d.framed {
		d.stopWaiting()
	} else if !d.waiting {
		d.wait()
	}
	n, err := d.ReadCloser.Read(p)
	if d.framed {
		d.stopWaiting()
		x.pace.pause()
	}
	if errors.Is(err, io.EOF) {
		x.route.Completed()
	} else if err != nil {
		x.expireIfDue()
		x.entry.Broke(cmp.Or(x.attempt.Limits().Expiry(), err))
		x.noAnswer()
		v := verdict.Failure(err)
		if x.upload != nil && !x.upload.ended.Load() || x.outlastedItsTime() { // The client's side may be what broke.
			v.Excuse()
		} else {
			x.route.Blame(v)
		}
		if v.Outcome() == seawall.Ignored {
			err = v
		}
		return n, err
	}
	const buffered = 2048 // by the server, so that no client can stall it
	if d.read = min(d.read+n, buffered+1); n > 0 && (d.flushed || d.read > buffered) {
		d.wait()
	}
	return n, err
}

func (d *download) wait() {
	d.waiting = true
	d.exchange.pace.watch(d.exchange.attempt)
	d.exchange.pace.wait()
}

func (d *download) Close() error {
	d.stopWaiting()
	d.exchange.pace.pause()
	if u := d.exchange.upload; d.http2 && u != nil && !u.ended.Load() {
		// Close would wait for a read from the client, who may be waiting for us. The attempt's end frees it.
		go d.ReadCloser.Close()
		return nil
	}
	return d.ReadCloser.Close()
}

func (d *download) stopWaiting() {
	if d.waiting {
		d.waiting = false
		d.exchange.pace.resume()
	}
}
