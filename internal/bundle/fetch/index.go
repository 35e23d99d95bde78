package fetch

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// An index up to smallIndexBytes is parsed whole, so it may use all of YAML. That takes at least twelve times its size.
	smallIndexBytes = 256 << 10
	// maxEntryKeys bounds the work for an entry, which aliases could repeat many times.
	maxEntryKeys = 200
	// maxReleaseBytes bounds what is kept of an entry.
	maxReleaseBytes = 16 << 10

	errNoIndex = problem("it is not the index of a chart repository; check the address")
)

// parsing limits the indexes that are parsed whole at once. Nothing waits for a server while it holds a place.
var parsing = make(chan struct{}, 2)

func indexTooLarge(limit int64) error {
	return problemf("it is larger than the limit of %s; fetch the chart's .tgz with an http origin", sizeText(limit))
}

// readIndex gives a search the entries of an index in YAML or JSON, which may be compressed.
func readIndex(body io.Reader, limit int64, s *search) error {
	sniffed := bufio.NewReader(&boundedReader{body, limit, indexTooLarge(limit)})
	magic, err := sniffed.Peek(len(gzipMagic))
	if err != nil {
		return orNoIndex(err)
	}
	if body = sniffed; bytes.Equal(magic, gzipMagic) {
		body = &boundedReader{&gunzipper{from: sniffed}, limit, indexTooLarge(limit)}
	}
	head, err := io.ReadAll(io.LimitReader(body, smallIndexBytes+1))
	if err != nil {
		return err
	}
	small := len(head) <= smallIndexBytes
	head = bytes.TrimPrefix(head, []byte("\ufeff"))
	whole := io.MultiReader(bytes.NewReader(head), body)
	switch {
	case htmlStart.Match(head):
		return errHTML
	case small && !json.Valid(head):
		return parseIndex(head, s)
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")):
		return streamJSONIndex(whole, s)
	}
	return streamYAMLIndex(whole, s)
}

// orNoIndex keeps the error of a read, and replaces that of a parser, which may quote the text.
func orNoIndex(err error) error {
	if p, ok := err.(problem); ok { //nolint:errorlint // Readers do not wrap.
		return p
	}
	return errNoIndex
}

// A query asks for a chart's version or range.
type query struct{ name, version string }

type indexAnswer struct {
	release release
	err     error
}

// A search answers queries in one pass over an index.
type search struct {
	charts map[string]*chartSearch
	count  int
}

type chartSearch struct {
	choosers map[string]*chooser
	found    bool
	// err is why the chart's entries cannot be read. It does not concern other charts.
	err error
	// similar holds the names that are most like this chart's, for the error.
	similar []string
}

func newSearch(queries []query) *search {
	s := &search{charts: map[string]*chartSearch{}}
	for _, q := range queries {
		if s.charts[q.name] == nil {
			s.charts[q.name] = &chartSearch{choosers: map[string]*chooser{}}
		}
		s.charts[q.name].choosers[q.version] = newChooser(q.version)
	}
	return s
}

// visit notes that the index has a chart, and returns nil unless it is wanted.
func (s *search) visit(name string) *chartSearch {
	// Past this count, an index of nothing but names would cost too much for a hint.
	if s.count++; s.count <= 20_000 {
		short := printable(name)
		for wanted, chart := range s.charts {
			chart.suggest(wanted, short)
		}
	}
	chart := s.charts[name]
	if chart != nil {
		chart.found = true
	}
	return chart
}

func (c *chartSearch) suggest(wanted, name string) {
	if c.found {
		return
	}
	at, _ := slices.BinarySearchFunc(c.similar, name, func(a, b string) int {
		return cmp.Or(cmp.Compare(likeness(wanted, b), likeness(wanted, a)), cmp.Compare(a, b))
	})
	c.similar = slices.Insert(c.similar, at, name)
	c.similar = c.similar[:min(len(c.similar), maxListed)]
}

func likeness(wanted, name string) int {
	if strings.Contains(name, wanted) {
		return len(wanted)
	}
	n := 0
	for n < min(len(wanted), len(name)) && wanted[n] == name[n] {
		n++
	}
	return n
}

func (c *chartSearch) offer(r release) {
	if len(r.url)+len(r.digest) > maxReleaseBytes {
		r.url, r.digest = "", ""
	}
	for _, chooser := range c.choosers {
		chooser.offer(r)
	}
}

func (s *search) answers() map[query]indexAnswer {
	answers := map[query]indexAnswer{}
	for name, chart := range s.charts {
		for version, chooser := range chart.choosers {
			answer := indexAnswer{err: chart.err}
			switch {
			case s.count == 0:
				answer.err = problem("the repository has no charts")
			case !chart.found:
				answer.err = problemf("the repository has no chart %q; it has %s", printable(name), listSome(chart.similar, s.count))
			case chart.err == nil:
				answer.release, answer.err = chooser.choice()
			}
			answers[query{name, version}] = answer
		}
	}
	return answers
}

// parseIndex walks nodes instead of decoding them, because the decoder's check for equal keys takes quadratic time and memory.
func parseIndex(text []byte, s *search) error {
	parsing <- struct{}{}
	defer func() { <-parsing }()
	root := parseNode(text)
	entries := field(root, "entries")
	if entries == nil {
		return errNoIndex
	}
	for i := 0; entries.Kind == yaml.MappingNode && i+1 < len(entries.Content); i += 2 {
		if chart := s.visit(entries.Content[i].Value); chart != nil {
			for _, entry := range items(entries.Content[i+1]) {
				chart.offer(releaseOf(entry))
			}
		}
	}
	return nil
}

// parseNode returns nil unless the text is YAML.
func parseNode(text []byte) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

func releaseOf(entry *yaml.Node) release {
	r := release{version: scalar(field(entry, "version")), digest: scalar(field(entry, "digest"))}
	if urls := items(field(entry, "urls")); len(urls) > 0 {
		r.url = scalar(urls[0])
	}
	return r
}

func dealias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// field returns a value of a mapping or of the one that it merges, or nil.
func field(node *yaml.Node, key string) *yaml.Node {
	if value := ownField(node, key); value != nil {
		return value
	}
	return ownField(ownField(node, "<<"), key)
}

func ownField(node *yaml.Node, key string) *yaml.Node {
	if node = dealias(node); node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < min(len(node.Content), 2*maxEntryKeys); i += 2 {
		if node.Content[i].Value == key {
			return dealias(node.Content[i+1])
		}
	}
	return nil
}

func items(node *yaml.Node) []*yaml.Node {
	if node = dealias(node); node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

func scalar(node *yaml.Node) string {
	if node = dealias(node); node == nil || node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return ""
	}
	return node.Value
}
