package kubeconfig

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	yamlv3 "go.yaml.in/yaml/v3"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	kjson "sigs.k8s.io/json"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/footprint"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

const noBreakSpace = "\u00a0"

// ErrEmpty means that the data holds nothing but blanks and comments.
var ErrEmpty = errors.New("the kubeconfig is empty")

var (
	// Only a YAML error that starts with a line number is safe to show. The others
	// quote the input, which may hold a credential.
	yamlSyntaxError = regexp.MustCompile(`^yaml: (line \d+: .*)$`)
	jsonFieldError  = regexp.MustCompile(`Go struct field \w*\.([\w.-]+) of type`)
	fieldName       = regexp.MustCompile(`^(apiVersion|kind|preferences|(cluster|user|context)s?|current-context|name|server|token)$`)
)

// decode reads data as kubectl would, except that it accepts more encodings and
// refuses input of which kubectl would silently drop a part.
func decode(data []byte) (clientcmdv1.Config, error) {
	var config clientcmdv1.Config
	text, err := textenc.Decode(data)
	if err != nil {
		return config, errors.Wrap(err, "the kubeconfig is not text")
	}
	size := document.Measure(text, sizeLimit)
	if size.Exceeds(sizeLimit) {
		return config, errTooLarge
	}
	defer footprint.Admit(size)()
	if isBase64Kubeconfig(text) {
		return config, errors.New("the kubeconfig is base64-encoded twice: put it in the Secret's stringData, or encode it only once")
	}
	object, err := toJSON(text)
	if err == nil {
		err = checkDepth(object)
	}
	if err != nil {
		return config, err
	}
	switch object = bytes.TrimSpace(object); {
	case string(object) == "null":
		return config, ErrEmpty
	case object[0] != '{':
		return config, errors.New("the data is not a kubeconfig: expected a YAML or JSON object with clusters, users and contexts")
	}
	repeated, err := kjson.UnmarshalStrict(object, &config, kjson.DisallowDuplicateFields)
	switch {
	case err != nil:
		return config, describeFieldError(err, object)
	case len(repeated) > 0:
		return config, errors.New("the kubeconfig has a key twice in one JSON object")
	case config.Kind != "" && config.Kind != "Config":
		return config, errors.New("the data is not a kubeconfig: its kind is not Config")
	}
	return config, nil
}

func isBase64Kubeconfig(text []byte) bool {
	joined := strings.Join(strings.Fields(string(text)), "")
	inner, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(joined, "="))
	if err != nil || len(inner) == 0 {
		return false
	}
	if inner, err = textenc.Decode(inner); err != nil {
		return false
	}
	return bytes.Contains(inner, []byte("clusters")) || isBase64Kubeconfig(inner)
}

func toJSON(text []byte) ([]byte, error) {
	if json.Valid(text) {
		return text, nil
	}
	root, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	// Measure stops at a syntax error, and its parser is the stricter one.
	if footprint.Expanded(root, sizeLimit).Exceeds(sizeLimit) {
		return nil, errTooLarge
	}
	if err := checkKeys(root); err != nil {
		return nil, err
	}
	var value any
	retagScalars(root)
	if err := root.Decode(&value); err != nil {
		return nil, describeYAMLError(err)
	}
	object, err := json.Marshal(value)
	if err != nil {
		return nil, errors.New("the kubeconfig holds a YAML value that JSON cannot express")
	}
	return object, nil
}

// onlyDocument returns the one YAML document of text that is not empty.
func onlyDocument(text []byte) (*yamlv3.Node, error) {
	var found *yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	for {
		next := &yamlv3.Node{}
		switch err := decoder.Decode(next); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, ErrEmpty
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, cmp.Or(findBadWhitespace(text), describeYAMLError(err))
		case len(next.Content) == 0 || next.Content[0].ShortTag() == "!!null":
		case found != nil:
			return nil, errors.Errorf("the kubeconfig has a second YAML document at line %d: store one kubeconfig per key", next.Line)
		default:
			found = next
		}
	}
}

// findBadWhitespace returns an error for the first no-break space or tab indentation, or nil.
// Both are common in pasted text and invisible in an editor.
func findBadWhitespace(text []byte) error {
	for i, line := range strings.Split(string(text), "\n") {
		switch content := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(strings.TrimSpace(content), "#"):
		case strings.Contains(content, noBreakSpace):
			return errNoBreakSpace(i + 1)
		case strings.HasPrefix(content, "\t") && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
			return errors.Errorf("the kubeconfig is not valid YAML: line %d is indented with a tab; use spaces", i+1)
		}
	}
	return nil
}

func errNoBreakSpace(line int) error {
	return errors.Errorf("the kubeconfig has a no-break space (U+00A0) at line %d: replace it with a plain one", line)
}

// checkKeys catches two files joined with cat, of which kubectl would keep only
// the second, and a key indented with no-break spaces, which it would ignore.
func checkKeys(node *yamlv3.Node) error {
	if node.Kind == yamlv3.MappingNode && len(node.Content) > 2*maxMapKeys {
		return errTooWide
	}
	seen := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 {
			if strings.HasPrefix(child.Value, noBreakSpace) {
				return errNoBreakSpace(child.Line)
			}
			if first, repeated := seen[child.Value]; repeated {
				key := "a key"
				if fieldName.MatchString(child.Value) {
					key = "the key " + child.Value
				}
				return errors.Errorf("the kubeconfig has %s twice, at lines %d and %d", key, first, child.Line)
			}
			seen[child.Value] = child.Line
		}
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// retagScalars makes keys, dates and the values of textFields decode as the strings that
// were typed, so that a name or password of digits does not become a number. It also lets
// boolFields take YAML 1.1's yes and no, as kubectl does.
func retagScalars(node *yamlv3.Node) {
	if node.Kind == yamlv3.ScalarNode && node.ShortTag() == "!!timestamp" {
		node.Tag = "!!str"
	}
	for i, child := range node.Content {
		retagScalars(child)
		if node.Kind != yamlv3.MappingNode || child.Kind != yamlv3.ScalarNode || child.ShortTag() == "!!null" {
			continue
		}
		switch key := node.Content[i-i%2].Value; {
		case i%2 == 0 && key != "<<", i%2 == 1 && textFields[key]:
			child.Tag = "!!str"
		case i%2 == 1 && boolFields[key] && child.Style == 0:
			var on bool
			if child.Decode(&on) == nil {
				_ = child.Encode(on) // A bool always encodes.
			}
		}
	}
}

var (
	textFields = map[string]bool{
		"name": true, "cluster": true, "user": true, "namespace": true, "current-context": true,
		"token": true, "username": true, "password": true, "as": true, "as-uid": true,
	}
	boolFields = map[string]bool{
		"insecure-skip-tls-verify": true, "disable-compression": true, "provideClusterInfo": true, "colors": true,
	}
)

// describeYAMLError rewrites a YAML error so that it quotes none of the input.
func describeYAMLError(err error) error {
	if match := yamlSyntaxError.FindStringSubmatch(err.Error()); match != nil {
		return errors.Errorf("the kubeconfig is not valid YAML or JSON: %s", match[1])
	}
	// The scanner gives no number for the first line.
	if err.Error() == "yaml: found character that cannot start any token" {
		return errors.New("the kubeconfig is not valid YAML or JSON: line 1 has a character that cannot start a value, such as that of a code fence")
	}
	return errors.New("the kubeconfig is not valid YAML or JSON")
}

func describeFieldError(err error, object []byte) error {
	if errors.As(err, new(base64.CorruptInputError)) {
		return errors.Errorf("the kubeconfig's %s is not base64: encode the PEM text once", firstCorruptField(object))
	}
	if match := jsonFieldError.FindStringSubmatch(err.Error()); match != nil {
		return errors.Errorf("the kubeconfig's field %s has the wrong type", match[1])
	}
	return errors.New("a field of the kubeconfig has the wrong type")
}

// firstCorruptField names the first field that is not valid base64, as the JSON decoder's error does not.
func firstCorruptField(object []byte) string {
	var loose struct {
		Clusters, Users []struct {
			Name          string
			Cluster, User map[string]any
		}
	}
	_ = json.Unmarshal(object, &loose) // Whatever was decoded is enough to search.
	for _, entry := range append(loose.Clusters, loose.Users...) {
		for _, field := range []string{"certificate-authority-data", "client-certificate-data", "client-key-data"} {
			for _, body := range []map[string]any{entry.Cluster, entry.User} {
				text, _ := body[field].(string)
				if _, err := base64.StdEncoding.DecodeString(text); err != nil {
					return field + " of " + quote(entry.Name)
				}
			}
		}
	}
	return "certificate or key data"
}
