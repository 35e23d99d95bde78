package fetch

import (
	"encoding/json"
	"errors"
	"io"
)

// maxJSONValueBytes bounds the decoder's buffer, which holds one entry.
const maxJSONValueBytes = 4 << 20

type jsonIndex struct {
	input   *boundedReader
	decoder *json.Decoder
}

// streamJSONIndex reads an index one entry at a time.
func streamJSONIndex(from io.Reader, s *search) error {
	input := &boundedReader{from, maxJSONValueBytes, problemf("it has an entry of more than %s", sizeText(maxJSONValueBytes))}
	x := jsonIndex{input, json.NewDecoder(input)}
	hasEntries := false
	err := x.members(func(key string) error {
		if key != "entries" {
			return x.decode(&struct{}{})
		}
		hasEntries = true
		return x.members(func(name string) error { return x.chart(s.visit(name)) })
	})
	if err != nil || !hasEntries {
		return orNoIndex(err)
	}
	return nil
}

// chart reads the entries of a chart, which is nil unless it is wanted.
func (x jsonIndex) chart(chart *chartSearch) error {
	return x.each('[', func() error {
		if chart == nil {
			return x.decode(&struct{}{})
		}
		var entry struct {
			Version string    `json:"version"`
			Digest  string    `json:"digest"`
			URLs    [1]string `json:"urls"`
		}
		err := x.decode(&entry)
		chart.offer(release{entry.Version, entry.URLs[0], entry.Digest})
		return err
	})
}

// decode leaves out what has another type than its target.
func (x jsonIndex) decode(into any) error {
	err := x.decoder.Decode(into)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		return nil
	}
	return err
}

func (x jsonIndex) members(read func(key string) error) error {
	return x.each('{', func() error {
		token, err := x.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		return read(key)
	})
}

// each calls read for every item of an object or array, or not at all for null.
func (x jsonIndex) each(open json.Delim, read func() error) error {
	token, err := x.decoder.Token()
	if err != nil || token == nil {
		return err
	}
	if token != open {
		return errNoIndex
	}
	for x.decoder.More() {
		x.input.left = maxJSONValueBytes
		if err := read(); err != nil {
			return err
		}
	}
	_, err = x.decoder.Token()
	return err
}
