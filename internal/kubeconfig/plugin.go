package kubeconfig

import (
	"cmp"
	"io"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/pflag"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
)

// A Cloud issues the tokens of its managed clusters.
type Cloud string

// The values are those of an ExternalCluster's identity.type.
const (
	AWS   Cloud = "AWS"
	GCP   Cloud = "GCP"
	Azure Cloud = "Azure"
)

// A Plugin is what a cloud's exec entry or auth-provider asks for. Its values are the user's, and are not validated.
type Plugin struct {
	// Cloud is empty for a user entry that names no known plugin.
	Cloud Cloud

	// These are for AWS. Region may also come from the cluster entry.
	ClusterName, Region, RoleARN, ExternalID string
	// Impersonate is for GCP. It lists service accounts, with commas.
	Impersonate string
	// These are for Azure.
	ServerID, Environment string
}

// A PluginError refuses a kubeconfig that gets its token from a cloud's plugin.
type PluginError struct {
	Cloud Cloud
	cause error
}

func (e *PluginError) Error() string { return e.cause.Error() }
func (e *PluginError) Unwrap() error { return e.cause }

const (
	awsCLI           = "aws"
	awsAuthenticator = "aws-iam-authenticator"
)

var (
	cloudOfProgram = map[string]Cloud{awsCLI: AWS, awsAuthenticator: AWS, "gke-gcloud-auth-plugin": GCP, "kubelogin": Azure}
	cloudOfAuth    = map[string]Cloud{"gcp": GCP, "azure": Azure}

	regionInARN  = regexp.MustCompile(`^arn:[a-z-]+:eks:([a-z0-9-]+):`)
	regionInHost = regexp.MustCompile(`(?i)\.([a-z0-9-]+)\.eks\.amazonaws\.com(?:\.cn)?$`)
)

// programOf returns the base name of a command, which may have been written on Windows.
func programOf(exec *clientcmdv1.ExecConfig) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(exec.Command, `\`, "/"))), ".exe")
}

func cloudOf(user clientcmdv1.AuthInfo) Cloud {
	switch {
	case user.Exec != nil:
		for _, arg := range user.Exec.Args {
			// Another program of the name kubelogin logs people in by OIDC.
			if strings.HasPrefix(arg, "--oidc-") {
				return ""
			}
		}
		return cloudOfProgram[programOf(user.Exec)]
	case user.AuthProvider != nil:
		return cloudOfAuth[user.AuthProvider.Name]
	}
	return ""
}

// Plugin returns what the user entry asked for before Options.DropCredential removed it.
func (c *Config) Plugin() Plugin { return c.plugin }

// readPlugin reads the user entry as data. Its errors never quote an argument, as one may be a secret.
func (c *Config) readPlugin() (Plugin, error) {
	p := Plugin{Cloud: cloudOf(c.user)}
	var err error
	switch {
	case p.Cloud != "" && c.user.Exec != nil:
		err = p.readArguments(programOf(c.user.Exec), c.user.Exec.Args)
	case p.Cloud == Azure:
		p.ServerID, p.Environment = c.user.AuthProvider.Config["apiserver-id"], c.user.AuthProvider.Config["environment"]
	}
	p.Region = cmp.Or(p.Region, c.regionOfCluster())
	return p, err
}

func (p *Plugin) readArguments(program string, args []string) error {
	flags := pflag.NewFlagSet(program, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	var otherToken bool
	switch p.Cloud {
	case AWS:
		if program == awsCLI {
			flags.SetNormalizeFunc(expandAWSFlag)
		}
		flags.StringVarP(&p.ClusterName, "cluster-id", "i", "", "")
		flags.StringVarP(&p.RoleARN, "role", "r", "", "")
		flags.StringVarP(&p.ExternalID, "external-id", "e", "", "")
		flags.StringVar(&p.Region, "region", "", "")
	case GCP:
		flags.StringVar(&p.Impersonate, "impersonate_service_account", "", "")
		flags.BoolVar(&otherToken, "use_edge_cloud", false, "")
	case Azure:
		flags.StringVar(&p.ServerID, "server-id", "", "")
		flags.StringVarP(&p.Environment, "environment", "e", "", "")
		flags.BoolVar(&otherToken, "pop-enabled", false, "")
		// Unknown, a value that is joined to one of these would be read as more flags.
		flags.StringP("login", "l", "", "")
		flags.StringP("tenant-id", "t", "", "")
	}
	if p.Cloud != GCP {
		flags.StringP("session-or-subscription", "s", "", "")
	}
	switch {
	case flags.Parse(args) != nil:
		return errors.Errorf("has an exec entry whose arguments %s would refuse, such as a flag without its value", program)
	case otherToken:
		return errors.New("has an exec entry with --use_edge_cloud or --pop-enabled, and those kinds of token are not supported")
	}
	return nil
}

// expandAWSFlag gives the AWS CLI's flags the names that aws-iam-authenticator has. The CLI accepts any unambiguous prefix.
func expandAWSFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	abbreviates := func(flag, shortest string) bool {
		return strings.HasPrefix(flag, name) && strings.HasPrefix(name, shortest)
	}
	switch {
	case abbreviates("role-arn", "ro"):
		return "role"
	case abbreviates("cluster-name", "cluster-n"), abbreviates("cluster-id", "cluster-i"):
		return "cluster-id"
	case abbreviates("region", "re"):
		return "region"
	}
	return pflag.NormalizedName(name)
}

// regionOfCluster returns the AWS region in the cluster entry's name or address, or "".
func (c *Config) regionOfCluster() string {
	if match := regionInARN.FindStringSubmatch(c.context.Cluster); match != nil {
		return match[1]
	}
	if server, err := url.Parse(strings.TrimSpace(c.cluster.Server)); err == nil {
		if match := regionInHost.FindStringSubmatch(server.Hostname()); match != nil {
			return strings.ToLower(match[1])
		}
	}
	return ""
}

// withoutCredential keeps only whom the user impersonates, which limits what any credential may do.
func withoutCredential(user clientcmdv1.AuthInfo) clientcmdv1.AuthInfo {
	return clientcmdv1.AuthInfo{
		Impersonate: user.Impersonate, ImpersonateUID: user.ImpersonateUID,
		ImpersonateGroups: user.ImpersonateGroups, ImpersonateUserExtra: user.ImpersonateUserExtra,
	}
}

// WithToken returns the same context with a token in place of its credential.
func (c *Config) WithToken(token string) *Config {
	next := &Config{name: c.name, context: c.context, cluster: c.cluster, user: withoutCredential(c.user)}
	next.user.Token = token
	next.fingerprints = next.digests()
	return next
}
