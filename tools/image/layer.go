package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	program = "usr/local/bin/seawall"
	home    = "var/lib/seawall" // the only folder that the user owns, for a file store
	user    = 65532
)

// layerOf returns the whole file system of an image. It has no times, so the same files give the same digest.
func layerOf(archive string, authorities []byte) (v1.Layer, error) {
	files, err := readRelease(archive)
	if err != nil {
		return nil, err
	}
	files["etc/ssl/certs/ca-certificates.crt"] = authorities
	files["etc/passwd"] = fmt.Appendf(nil, "seawall:x:%d:%[1]d::/%s:/sbin/nologin\n", user, home)
	files["etc/group"] = fmt.Appendf(nil, "seawall:x:%d:\n", user)
	files["etc/seawall/"], files[home+"/"] = nil, nil
	for _, name := range slices.Collect(maps.Keys(files)) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			files[dir+"/"] = nil
		}
	}

	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		h := &tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o644} // A final slash makes it a folder.
		if name == program || strings.HasSuffix(name, "/") {
			h.Mode = 0o755
		}
		if name == home+"/" {
			h.Uid, h.Gid = user, user
		}
		if err := w.WriteHeader(h); err != nil {
			return nil, err
		}
		if _, err := w.Write(files[name]); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

// readRelease returns the program and the licenses in an archive, by their names in the image.
func readRelease(archive string) (map[string][]byte, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for r := tar.NewReader(plain); ; {
		h, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && files[program] != nil:
			return files, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it holds no program named seawall")
		case err != nil:
			return nil, err
		}
		_, name, _ := strings.Cut(h.Name, "/")
		if name == "seawall" {
			files[program], err = io.ReadAll(r)
		} else if strings.HasPrefix(name, "licenses/") && h.Typeflag == tar.TypeReg {
			files["usr/share/doc/seawall/"+name], err = io.ReadAll(r)
		}
		if err != nil {
			return nil, err
		}
	}
}
