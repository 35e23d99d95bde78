package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestCRDsPrintsEachDefinition(t *testing.T) {
	var out strings.Builder
	command, err := kong.Must(&commandLine{}, kong.Writers(&out, io.Discard)).Parse([]string{"crds"})
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Run(); err != nil {
		t.Fatal(err)
	}
	const dir = "../../package/crds/"
	var got []string
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(out.String())); ; {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := documents.Decode(&crd); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		got = append(got, dir+crd.Spec.Group+"_"+crd.Spec.Names.Plural+".yaml")
	}
	want, _ := filepath.Glob(dir + "*")
	if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
		t.Errorf("-want +got:\n%s", diff)
	}
}
