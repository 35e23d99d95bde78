package kustomize

import (
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

const maxMessageBytes = 600

var errHelmCharts = errors.New("helmCharts is not supported; add the chart as another entry of templates")

var (
	// Kustomize tries each resource as a file first, and reports that failure too.
	triedAsFile = lazyRegexp(`accumulation err='accumulating resources from '[^\n]*?': '[^\n]*?' must resolve to a file': `)
	// If a file is bad, it tries it as a folder or a repository, and reports that failure too.
	triedAsFolder = lazyRegexp(`(?s)accumulation err='(.*)': (?:must build at directory: [^\n]* file is not directory|no 'git' program on path.*)$`)
	badFile       = lazyRegexp(`accumulating resources from '([^\n]*?)': `)
	// The innermost of these names the kustomization that failed.
	enteredFolder = lazyRegexp(`(?s)^.*(?:recursed accumulation of path|couldn't make target for path) '([^\n]*?)': `)
	// These say nothing to a user. The dumps of configurations and objects would show what Secrets hold.
	noise = lazyRegexp("(?s)accumulating (?:resources|components): |merging from generator &\\{.*?\\}: | with config: `\n.*\n`|\\*+ Too many possible referral.*")

	refusedURL   = lazyRegexp(`Get "[^\n]*?": ("[^\n]*?" is remote, [^\n]*? of templates)`)
	refusedKind  = lazyRegexp(`external plugins disabled; unable to load external plugin '(.*?)'`)
	urlUserInfo  = lazyRegexp(`://[^/]*@`)
	urlParameter = lazyRegexp(`([?&][^=&]+)=[^&]*`)
)

// remoteError names a reference without its user, password and parameters other than the git ref.
func remoteError(reference string) error {
	reference = urlUserInfo().ReplaceAllString(reference, "://")
	reference = urlParameter().ReplaceAllStringFunc(reference, func(parameter string) string {
		if key, _, _ := strings.Cut(parameter, "="); key[1:] != "ref" && key[1:] != "version" {
			return key + "=..."
		}
		return parameter
	})
	return errors.Errorf("%q is remote, and a render has no network; vendor it into the archive, or add it as another entry of templates", shorten(reference))
}

// explain turns an error of Kustomize, which repeats every step that led to it, into a short one.
// It has only the text to go by, because Kustomize flattens most causes.
func explain(err error) error {
	message, folder := unquoteComponents(err.Error()), ""
	if match := enteredFolder().FindStringSubmatch(message); match != nil {
		message, folder = message[len(match[0]):], "in "+inTree(match[1])+": "
	}
	if match := refusedURL().FindStringSubmatch(message); match != nil {
		return errors.New(folder + match[1])
	}
	if match := refusedKind().FindStringSubmatch(message); match != nil {
		return errors.Errorf("%s%q is a plugin, and a render runs no programs; use built-in generators and transformers, or put the plugin's output in the archive", folder, shorten(match[1]))
	}
	if strings.Contains(message, "must specify --enable-helm") {
		return errors.New(folder + errHelmCharts.Error())
	}
	message = triedAsFile().ReplaceAllString(message, "")
	message = triedAsFolder().ReplaceAllString(message, "$1")
	message = badFile().ReplaceAllString(message, "$1: ")
	return errors.New(folder + shorten(noise().ReplaceAllString(message, "")))
}

// unquoteComponents undoes the quoting that each level of components adds to an error.
func unquoteComponents(message string) string {
	for _, marker := range []string{"accumulateDirectory: ", "loader.New "} {
		if before, quoted, ok := strings.Cut(message, marker); ok {
			if inner, err := strconv.Unquote(quoted); err == nil {
				return before + unquoteComponents(inner)
			}
		}
	}
	return message
}

// shorten puts a message on one bounded line, with paths as they are in the archive. It keeps
// both ends, as the first says where and the last says why.
func shorten(message string) string {
	message = strings.NewReplacer(mountPoint+"/", "", mountPoint, ".").Replace(message)
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes/2] + " ... " + message[len(message)-maxMessageBytes/2:]
	}
	return strings.ToValidUTF8(message, "")
}
