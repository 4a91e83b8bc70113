package manual_test

import (
	"bytes"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A place is a line of a page, which is named from the root of the repository.
type place struct {
	page string
	line int
}

// An excerpt is a piece of a page, at the place of its first line.
type excerpt struct {
	place
	text string
}

// lines yields those that are not blank. One that ends in a backslash goes on in the next.
func (e excerpt) lines() iter.Seq[excerpt] {
	return func(yield func(excerpt) bool) {
		for _, line := range regexp.MustCompile(`(?:\\\n|.)*\n?`).FindAllString(e.text, -1) {
			if strings.TrimSpace(line) != "" && !yield(excerpt{e.place, strings.TrimSpace(line)}) {
				return
			}
			e.line += strings.Count(line, "\n")
		}
	}
}

type block struct {
	excerpt
	language string
}

type page struct {
	blocks       []block
	spans, links []excerpt
	anchors      map[string]bool
}

func readPage(path string) *page {
	source, name := must(os.ReadFile(path)), filepath.ToSlash(must(filepath.Rel(root, path)))
	p := &page{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // It returns only our error.
		if !entering {
			return ast.WalkContinue, nil
		}
		at := place{name, 1 + bytes.Count(source[:max(n.Pos(), 0)], []byte("\n"))}
		switch n := n.(type) {
		case *ast.FencedCodeBlock:
			at.line++
			p.blocks = append(p.blocks, block{excerpt{at, string(n.Lines().Value(source))}, string(n.Language(source))})
		case *ast.CodeBlock:
			p.blocks = append(p.blocks, block{excerpt{at, string(n.Lines().Value(source))}, ""})
		case *ast.CodeSpan:
			p.spans = append(p.spans, excerpt{at, words(n, source)})
		case *ast.Link:
			p.links = append(p.links, excerpt{at, string(n.Destination)})
		case *ast.Image:
			p.links = append(p.links, excerpt{at, string(n.Destination)})
		case *ast.Heading:
			p.addAnchor(words(n, source))
		}
		return ast.WalkContinue, nil
	})
	return p
}

// words returns the text of n, without its markup.
func words(n ast.Node, source []byte) (all string) {
	if leaf, ok := n.(*ast.Text); ok {
		return strings.ReplaceAll(string(leaf.Value(source)), "\n", " ")
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		all += words(child, source)
	}
	return all
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// addAnchor names a heading as GitHub does.
func (p *page) addAnchor(heading string) {
	first := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for i := 1; p.anchors[anchor]; i++ {
		anchor = fmt.Sprint(first, "-", i)
	}
	p.anchors[anchor] = true
}

// checkLinks follows those that stay within the repository.
func checkLinks(p *page) (faults []fault) {
	for _, link := range p.links {
		if err := follow(link); err != nil {
			faults = append(faults, fault{link.place, err.Error()})
		}
	}
	return faults
}

func follow(link excerpt) error {
	to, err := url.Parse(link.text)
	if err != nil || to.IsAbs() {
		return err
	}
	path := filepath.Join(root, link.page)
	if to.Path != "" {
		path = filepath.Join(filepath.Dir(path), to.Path)
	}
	if info, err := os.Stat(path); err != nil || to.Fragment == "" {
		return err
	} else if info.IsDir() || !readPage(path).anchors[to.Fragment] {
		return fmt.Errorf("no heading is at %s", link.text)
	}
	return nil
}
