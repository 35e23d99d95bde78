package examples_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A page is what the tests need of a Markdown file.
type page struct {
	blocks  []block
	links   []link
	anchors []string
}

// A block is a code block. An indented one has no info string.
type block struct {
	line int
	// section is the anchor of the heading above it.
	section    string
	info, text string
}

// A link is the destination of a link or an image.
type link struct {
	line        int
	destination string
}

var (
	notInAnchor = regexp.MustCompile(`[^\pL\pM\pN _-]`)
	htmlLink    = regexp.MustCompile(`\b(?:href|src|srcset)=["']([^"']*)`)
	htmlAnchor  = regexp.MustCompile(`<a\s[^>]*\b(?:id|name)=["']([^"']*)`)
)

func parsePage(source []byte) page {
	var p page
	section := ""
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		line := 1 + bytes.Count(source[:max(node.Pos(), 0)], []byte("\n"))
		switch n := node.(type) {
		case *ast.Heading:
			section = p.addHeading(plainText(n, source))
		case *ast.FencedCodeBlock:
			b := block{line: line, section: section, text: string(n.Lines().Value(source))}
			if n.Info != nil {
				b.info = string(n.Info.Value(source))
			}
			p.blocks = append(p.blocks, b)
		case *ast.CodeBlock:
			p.blocks = append(p.blocks, block{line: line, section: section, text: string(n.Lines().Value(source))})
		case *ast.Link:
			p.links = append(p.links, link{line, string(n.Destination)})
		case *ast.Image:
			p.links = append(p.links, link{line, string(n.Destination)})
		case *ast.HTMLBlock:
			p.addHTML(line, n.Lines().Value(source))
		case *ast.RawHTML:
			p.addHTML(line, n.Segments.Value(source))
		}
		return ast.WalkContinue, nil
	})
	return p
}

// addHeading records and returns the anchor that GitHub gives a heading. A repeated one gets a number.
func (p *page) addHeading(heading string) string {
	base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := base
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", base, n)
	}
	p.anchors = append(p.anchors, anchor)
	return anchor
}

func (p *page) addHTML(line int, html []byte) {
	for _, match := range htmlLink.FindAllSubmatch(html, -1) {
		p.links = append(p.links, link{line, string(match[1])})
	}
	for _, match := range htmlAnchor.FindAllSubmatch(html, -1) {
		p.anchors = append(p.anchors, string(match[1]))
	}
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(util.ResolveEntityNames(leaf.Value(source)))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainText(child, source))
	}
	return all.String()
}

// readPages returns every Markdown file by its path, apart from those in folders of build results.
func readPages(t *testing.T, checkout fs.FS) map[string]page {
	t.Helper()
	pages := map[string]page{}
	framework.Check(t, fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", ".cache", "bin", "dist"}, name) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		source, err := fs.ReadFile(checkout, name)
		pages[name] = parsePage(source)
		return err
	}))
	if len(pages) == 0 {
		t.Fatal("No Markdown file was found")
	}
	return pages
}
