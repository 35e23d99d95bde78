package cloudtoken

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

const (
	// aksServerID is the audience of every AKS cluster. A token for any other could work on Azure's own APIs.
	aksServerID = "6dae42f8-4368-4678-94ff-3960e28e3630"

	azurePublic     = "https://login.microsoftonline.com"
	azureGovernment = "https://login.microsoftonline.us"
	azureChina      = "https://login.chinacloudapi.cn"

	envAzureTenant    = "AZURE_TENANT_ID"
	envAzureClient    = "AZURE_CLIENT_ID"
	envAzureTokenFile = "AZURE_FEDERATED_TOKEN_FILE"
)

// A tenant is a GUID or a domain, and goes into a URL's path.
var tenantPattern = lazyPattern(`^[A-Za-z0-9][A-Za-z0-9.-]{0,252}$`)

// Azure is an identity for AKS.
type Azure struct {
	// Injected selects the pod's identity, in place of the next three fields.
	Injected                         bool
	TenantID, ClientID, ClientSecret string
	// Environment is a name such as AzureChinaCloud, or empty.
	Environment string
}

// Secrets implements Identity.
func (a Azure) Secrets() []string { return []string{a.ClientSecret} }

// authorityOf knows the names that kubelogin does, and like it takes any other for the public cloud.
func authorityOf(environment string) string {
	switch strings.ToUpper(environment) {
	case "AZUREUSGOVERNMENT", "AZUREUSGOVERNMENTCLOUD":
		return azureGovernment
	case "AZURECHINACLOUD":
		return azureChina
	}
	return azurePublic
}

// IssuerFor implements Identity. A kubeconfig never chooses the authority, which gets the client's secret.
func (a Azure) IssuerFor(plugin kubeconfig.Plugin) (Issuer, error) {
	if a.Injected {
		if a.TenantID, a.ClientID = os.Getenv(envAzureTenant), os.Getenv(envAzureClient); a.TenantID == "" || a.ClientID == "" || os.Getenv(envAzureTokenFile) == "" {
			return Issuer{}, settingErrorf("the provider's pod has no Azure identity, as it lacks %s, %s or %s; enable workload identity for it", envAzureTenant, envAzureClient, envAzureTokenFile)
		}
	}
	authority, podsAuthority := authorityOf(a.Environment), strings.TrimRight(os.Getenv("AZURE_AUTHORITY_HOST"), "/")
	switch {
	case !tenantPattern().MatchString(a.TenantID):
		return Issuer{}, settingErrorf("the tenant ID is neither a GUID nor a domain")
	case cmp.Or(strings.ToLower(plugin.ServerID), aksServerID) != aksServerID:
		return Issuer{}, errors.New("its server ID is not that of AKS, " + aksServerID + ", and no token is issued for another audience")
	case a.Environment == "" && podsAuthority != "":
		authority = podsAuthority
	case plugin.Environment != "" && authorityOf(plugin.Environment) != authority:
		return Issuer{}, errors.New("it is for another of Azure's clouds than the config's identity; set the config's spec.azure.environment")
	}
	return Issuer{Principal: []string{string(kubeconfig.Azure), authority, a.TenantID, a.ClientID}, issue: func(ctx context.Context) (Token, error) {
		return a.issue(ctx, authority)
	}}, nil
}

func (a Azure) issue(ctx context.Context, authority string) (Token, error) {
	config := clientcredentials.Config{
		ClientID: a.ClientID, ClientSecret: a.ClientSecret, AuthStyle: oauth2.AuthStyleInParams,
		TokenURL: authority + "/" + a.TenantID + "/oauth2/v2.0/token", Scopes: []string{aksServerID + "/.default"},
	}
	if a.Injected {
		assertion, err := readTokenFile(envAzureTokenFile)
		if err != nil {
			return Token{}, err
		}
		config.EndpointParams = url.Values{"client_assertion": {assertion}, "client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}}
	}
	x := newExchange(ctx, "Microsoft Entra", public)
	return x.oauthToken(config.Token(x.oauthContext()))
}
