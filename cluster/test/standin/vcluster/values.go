package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/test/standin/chart"
)

// values returns helm's arguments for the values, and the last file's content.
func (c *createCommand) values(dir string) (args []string, last map[string]any, err error) {
	schema, err := ownSchema()
	if err != nil {
		return nil, nil, err
	}
	for _, file := range append([]string{c.ownValues()}, c.valueFiles...) {
		// The real CLI decodes a file name that is valid base64, and uses the result as the file's content.
		data, err := base64.StdEncoding.DecodeString(file)
		if err == nil {
			file, err = writeTemp(dir, data)
		} else {
			data, err = os.ReadFile(file)
		}
		if err != nil {
			return nil, nil, err
		}
		if last, err = parse(data); err != nil {
			return nil, nil, err
		}
		if err := checkValues(last, schema); err != nil {
			return nil, nil, err
		}
		args = append(args, "--values", file)
	}
	return args, last, nil
}

// ownValues returns the values that the CLI adds, in base64. They come first, so any values file overrides them.
func (c *createCommand) ownValues() string {
	own := "# from the CLI\n"
	var config struct {
		TelemetryDisabled bool `json:"telemetryDisabled"`
	}
	if data, err := os.ReadFile(filepath.Join(os.Getenv("HOME"), ".vcluster", "config.json")); err == nil && json.Unmarshal(data, &config) == nil && config.TelemetryDisabled {
		own += "telemetry: {enabled: false}\n"
	}
	if c.expose {
		own += "controlPlane: {service: {spec: {type: LoadBalancer}}}\n"
	}
	return base64.StdEncoding.EncodeToString([]byte(own))
}

// ownSchema returns the values that this CLI version accepts. The chart's version does not matter.
func ownSchema() (map[string]any, error) {
	schema, err := chart.Defaults()
	if err != nil {
		return nil, err
	}
	if v, err := utilversion.Parse(version()); err == nil && v.LessThan(utilversion.MajorMinor(0, 33)) {
		return schema, unstructured.SetNestedMap(schema, map[string]any{}, "controlPlane", "distro", "k3s")
	}
	return schema, nil
}

// checkValues refuses keys and types that the schema does not have. An empty map in the schema accepts any keys.
func checkValues(values, schema map[string]any) error {
	for key, value := range values {
		example, known := schema[key]
		switch {
		case !known:
			return errors.Errorf("json: unknown field %q", key)
		case value != nil && reflect.TypeOf(value) != reflect.TypeOf(example):
			return errors.Errorf("json: cannot unmarshal %T into field %s of type %T", value, key, example)
		}
		if fields, _ := example.(map[string]any); len(fields) > 0 {
			inner, _ := value.(map[string]any)
			if err := checkValues(inner, fields); err != nil {
				return err
			}
		}
	}
	return nil
}

func parse(data []byte) (map[string]any, error) {
	var values map[string]any
	err := yaml.Unmarshal(data, &values)
	return values, err
}

func deployedEtcd(values map[string]any) bool {
	enabled, _, _ := unstructured.NestedBool(values, "controlPlane", "backingStore", "etcd", "deploy", "enabled")
	return enabled
}

func writeTemp(dir string, data []byte) (string, error) {
	file, err := os.CreateTemp(dir, "*.yaml")
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // Write reports what matters.
	_, err = file.Write(data)
	return file.Name(), err
}

// chartNameOf returns "" for anything but a stored Helm release.
func chartNameOf(stored []byte) string {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return ""
	}
	var release map[string]any
	if err := json.NewDecoder(unpacked).Decode(&release); err != nil {
		logf(os.Stderr, "warn", "Cannot decode the Helm release: %v", err)
	}
	name, _, _ := unstructured.NestedString(release, "chart", "metadata", "name")
	return name
}
