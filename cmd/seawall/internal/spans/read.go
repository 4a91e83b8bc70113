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
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An input is one file to read.
type input struct {
	path     string
	inFolder bool
}

// ReadFiles reads exports, and the files in folders and below them. The path "-" is stdin. It
// is an error if a named file is no export, or if none has a span.
func (r *Recording) ReadFiles(ctx context.Context, paths []string, stdin io.Reader) error {
	inputs, err := r.list(paths)
	if err != nil {
		return err
	}
	var first error
	for _, in := range inputs {
		err := r.readFile(ctx, in.path, stdin)
		switch foreign, ok := errors.AsType[*foreignError](err); {
		case ok && foreign.empty:
			r.notes.add(emptyFile)
		case ok && in.inFolder:
			r.notes.add(skippedFile)
		case err != nil:
			return err
		}
		first = cmp.Or(first, err)
	}
	switch {
	case r.count > 0:
		return nil
	case len(inputs) > 1:
		return fmt.Errorf("none of the %d files has spans; %w", len(inputs), first)
	}
	return cmp.Or(first, fmt.Errorf("%s: there are no files to read", strings.Join(paths, ", ")))
}

// list finds the files, and how large they are.
func (r *Recording) list(paths []string) (inputs []input, err error) {
	sized := true
	for _, path := range paths {
		if path == "-" {
			inputs, sized = append(inputs, input{path: path}), false
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			inputs, sized = append(inputs, input{path: path}), sized && info.Mode().IsRegular()
			r.bytesInAll += info.Size()
			continue
		}
		folder := os.DirFS(path)
		err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			switch hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), "."); {
			case hidden && entry.IsDir():
				return fs.SkipDir
			case hidden || err != nil:
				return err
			}
			if info, err := fs.Stat(folder, name); err == nil && info.Mode().IsRegular() {
				inputs = append(inputs, input{filepath.Join(path, name), true})
				r.bytesInAll += info.Size()
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if !sized {
		r.bytesInAll = 0
	}
	return inputs, nil
}

func (r *Recording) readFile(ctx context.Context, path string, stdin io.Reader) error {
	if path == "-" {
		return r.Read(ctx, "standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.Read(ctx, path, file)
}

// Read reads one export, in any format, with gzip or without. Errors begin with its name.
// It is an error if the export has no span that can be used.
func (r *Recording) Read(ctx context.Context, name string, from io.Reader) error {
	if err := r.readExport(ctx, from); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// A watchedReader counts bytes, and stops when its context ends.
type watchedReader struct {
	ctx   context.Context
	from  io.Reader
	count *int64
}

func (w watchedReader) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.from.Read(p)
	*w.count += int64(n)
	return n, err
}

const bufferSize, headSize = 1 << 16, 1024

// unpack returns what from holds, without compression, and in UTF-8 if it has a byte order mark.
func unpack(from io.Reader) (*bufio.Reader, error) {
	packed := bufio.NewReaderSize(from, bufferSize)
	if magic, _ := packed.Peek(2); string(magic) != "\x1f\x8b" { // The next read has the error again.
		from = packed
	} else if unpacked, err := gzip.NewReader(packed); err == nil {
		from = unpacked
	} else {
		return nil, fmt.Errorf("its gzip is damaged: %w", err)
	}
	return bufio.NewReaderSize(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), bufferSize), nil
}

func (r *Recording) readExport(ctx context.Context, from io.Reader) error {
	content, err := unpack(watchedReader{ctx, from, &r.bytesRead})
	if err != nil {
		return err
	}
	head, err := content.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	head = slices.Clone(head)
	const tag = resourceSpansField<<3 | 2 // which is also a line feed
	isText := !slices.ContainsFunc(head, func(c byte) bool { return c < ' ' && c != '\n' && c != '\r' && c != '\t' })
	x, before := newExport(r), r.count
	switch text := bytes.TrimSpace(head); {
	case len(text) == 0 || isText && (text[0] == '{' || text[0] == '[') || text[0] == '{' && head[0] != tag:
		err = x.readJSON(content)
	case !isText && head[0] == tag:
		err = x.readProtobuf(content, false)
	case len(head) > 4 && head[0] < tag && head[4] == tag:
		err = x.readProtobuf(content, true)
	default:
		return &foreignError{seems: identify(head)}
	}
	if failed := x.finish(); failed != nil {
		return failed
	}
	if r.count == before {
		return x.whyNoSpans(head, isText, err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) { // A collector may still be writing it.
		r.notes.add(cutShort)
		err = nil
	}
	r.notes[unreadable] += x.rejected
	r.notes[unknownObject] += x.strangers
	r.notes[otherSignal] += x.otherSignals
	return err
}

// whyNoSpans explains an export that gave nothing. Err is what ended its reading, if anything did.
func (x *export) whyNoSpans(head []byte, isText bool, err error) error {
	_, malformed := errors.AsType[*syntaxError](err)
	cut := errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case err != nil && !malformed && !cut && !errors.Is(err, errProtobuf):
		return err
	case x.spans > 0:
		return fmt.Errorf("none of its %d spans has a trace id, a span id, a start and an end", x.spans)
	case !isText && !malformed && (x.rejected > 0 || !cut && err != nil):
		return &foreignError{seems: "protobuf of another kind, such as OTLP metrics or logs"}
	case x.rejected > 0:
		return fmt.Errorf("none of its spans can be read; of the first, %w", x.firstRejection)
	case malformed && x.signs == 0 && !bytes.ContainsAny(head, `{"`) && !bytes.HasPrefix(head, []byte("[[")):
		return &foreignError{seems: identify(head)}
	case x.strangers+x.otherSignals > 0:
		return &foreignError{seems: x.signs.identify()}
	case cut:
		return &foreignError{seems: "it is cut short before the end of its first span", empty: true}
	case err != nil:
		return err
	case len(bytes.TrimSpace(head)) == 0:
		return &foreignError{seems: "it is empty", empty: true}
	}
	return &foreignError{seems: "it holds no spans", empty: true}
}
