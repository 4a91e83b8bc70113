// Image builds an OCI image of the seawall command from the release archives for Linux.
// It starts from scratch, so it needs no daemon and pulls nothing.
//
//	image -out seawall-image.tar seawall_VERSION_linux_ARCH.tar.gz...
package main

import (
	"archive/tar"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var archiveName = regexp.MustCompile(`^seawall_(.+)_linux_(\w+)\.tar\.gz$`)

func main() {
	log.SetFlags(0)
	out := flag.String("out", "seawall-image.tar", "the OCI archive to write")
	authorities := flag.String("authorities", "/etc/ssl/certs/ca-certificates.crt", "the PEM file of the certificate authorities that the image trusts")
	flag.Parse()
	if err := build(*out, *authorities, flag.Args()); err != nil {
		log.Fatal("image: ", err)
	}
}

func build(out, authorities string, archives []string) error {
	if len(archives) == 0 {
		return errors.New("name a release archive for each architecture; make dist builds them")
	}
	trusted, err := os.ReadFile(authorities)
	if err != nil {
		return fmt.Errorf("the image needs certificate authorities to reach https upstreams; name their file with AUTHORITIES=FILE: %w", err)
	}
	var version string
	index := v1.ImageIndex(empty.Index)
	for _, archive := range archives {
		parts := archiveName.FindStringSubmatch(filepath.Base(archive))
		if parts == nil {
			return fmt.Errorf("%s is no release archive for Linux", archive)
		}
		version = parts[1]
		platform := v1.Platform{OS: "linux", Architecture: parts[2]}
		image, err := imageOf(archive, version, platform, trusted)
		if err != nil {
			return fmt.Errorf("%s: %w", archive, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	name := "seawall:" + strings.ReplaceAll(version, "+", "-") // A tag cannot hold a plus.
	if err := write(out, name, index); err != nil {
		return err
	}
	fmt.Println(out, "holds", name)
	return nil
}

func imageOf(archive, version string, platform v1.Platform, authorities []byte) (v1.Image, error) {
	layer, err := layerOf(archive, authorities)
	if err != nil {
		return nil, err
	}
	scratch := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(scratch, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + program},
			Cmd:        []string{"proxy", "--policy", "/etc/seawall/seawall.yaml"},
			Env:        []string{"PATH=/" + filepath.Dir(program)},
			User:       fmt.Sprintf("%d:%[1]d", user), // Kubernetes can check only a number against runAsNonRoot.
			WorkingDir: "/" + home,
			Labels:     map[string]string{"org.opencontainers.image.title": "seawall", "org.opencontainers.image.version": version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// write stores index under name, as a tar file of an OCI image layout.
func write(out, name string, index v1.ImageIndex) error {
	dir, err := os.MkdirTemp("", "image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := path.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": name})); err != nil {
		return err
	}
	file, err := os.Create(out)
	if err != nil {
		return err
	}
	w := tar.NewWriter(file)
	return errors.Join(w.AddFS(os.DirFS(dir)), w.Close(), file.Close())
}
