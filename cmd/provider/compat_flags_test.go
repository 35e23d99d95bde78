package main

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"
)

// listCommandLine has an item for each command, and for each flag and argument that the command takes.
func listCommandLine(t *testing.T, grammar any) listing {
	t.Helper()
	parser, err := kong.New(grammar)
	noError(t, err)
	l := listing{}
	l.addCommand(t, "provider", parser.Model.Node)
	return l
}

func (l listing) addCommand(t *testing.T, path string, command *kong.Node) {
	t.Helper()
	var required []string
	addValue := func(name string, value *kong.Value, more attributes) {
		if value.Required {
			required = append(required, name)
		}
		if value.HasDefault {
			more["default"] = value.Default
		}
		if value.Enum != "" {
			more["enum"] = value.EnumSlice()
		}
		more["type"] = typeName(value.Target.Type())
		l.add(t, path+" "+name, more)
	}
	// A command also takes its parents' flags, so moving a flag up breaks nothing.
	for _, f := range slices.Concat(command.AllFlags(false)...) {
		more := attributes{"env": f.Envs, "aliases": f.Aliases, "negatable": f.Tag.Negatable, "xor": f.Xor, "and": f.And}
		if f.Short != 0 {
			more["short"] = string(f.Short)
		}
		addValue("--"+f.Name, f.Value, more)
	}
	for i, argument := range command.Positional {
		addValue(fmt.Sprintf("<argument %d>", i+1), argument, attributes{})
	}

	own := attributes{"aliases": command.Aliases, "required": required}
	if command.DefaultCmd != nil {
		own["defaultCommand"] = command.DefaultCmd.Name + " " + command.DefaultCmd.Tag.Default
	}
	l.add(t, path, own)
	for _, child := range command.Children {
		l.addCommand(t, path+" "+child.Name, child)
	}
}

// typeName names what a user types, so that renaming a Go type changes nothing.
func typeName(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "duration"
	case t.Kind() == reflect.Slice:
		return "list of " + typeName(t.Elem())
	default:
		return t.Kind().String()
	}
}

func TestBreakingChangesOfTheCommandLine(t *testing.T) {
	type released struct {
		Run struct {
			Debug   bool          `short:"d"`
			Poll    time.Duration `default:"1m" env:"POLL,INTERVAL"`
			Timeout time.Duration
			Output  string `enum:"yaml,json" default:"yaml"`
			Root    string
			ID      string
		} `cmd:"" default:"withargs"`
		Render struct {
			File string `arg:""`
		} `cmd:""`
	}
	type narrower struct {
		Run struct {
			Debug   bool
			Poll    time.Duration `default:"2m" env:"POLL"`
			Timeout int64
			Output  string `enum:"yaml" default:"yaml"`
			ID      string `required:""`
		} `cmd:""`
	}
	type format string
	type wider struct {
		Debug bool `short:"d" env:"DEBUG"`
		Run   struct {
			Poll           time.Duration `default:"1m" env:"POLL,INTERVAL,PERIOD" help:"Reworded."`
			Timeout        time.Duration `short:"t"`
			Output         format        `enum:"yaml,json,name" default:"yaml"`
			Root, ID, More string
		} `cmd:"" default:"withargs"`
		Render struct {
			Path string `arg:"" optional:""`
		} `cmd:"" aliases:"template"`
		Plan struct {
			File string `required:""`
		} `cmd:""`
	}

	before := listCommandLine(t, &released{})
	want := []string{
		"provider render --help: it is gone",
		"provider render <argument 1>: it is gone",
		"provider render: it is gone",
		`provider run --debug: short changed from "d" to null`,
		`provider run --output: enum lost "json"`,
		`provider run --poll: default changed from "1m" to "2m"`,
		`provider run --poll: env lost "INTERVAL"`,
		"provider run --root: it is gone",
		`provider run --timeout: type changed from "duration" to "int64"`,
		`provider run: required gained "--id"`,
		`provider: defaultCommand changed from "run withargs" to null`,
	}
	if diff := cmp.Diff(want, breakingChanges(before, listCommandLine(t, &narrower{}), nil)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if got := breakingChanges(before, listCommandLine(t, &wider{}), nil); len(got) > 0 {
		t.Errorf("Compatible changes were reported: %q", got)
	}
}
