package cloudtoken

import (
	"cmp"
	"context"
	"encoding/base64"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

const (
	eksTokenPrefix = "k8s-aws-v1."
	// eksTokenLife is a minute less than STS honours a signature, in case its clock is ahead.
	eksTokenLife = 14 * time.Minute
	// sessionSeconds is the most that STS grants to a role that another role assumes.
	sessionSeconds = 3600
	maxSessionName = 64

	envRoleARN          = "AWS_ROLE_ARN"
	envWebIdentityFile  = "AWS_WEB_IDENTITY_TOKEN_FILE"
	envPodIdentityURL   = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	envPodIdentityToken = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
)

var (
	regionPattern      = lazyPattern(`^[a-z]{2,4}(-[a-z]{1,16}){1,2}-[0-9]{1,2}$`)
	clusterNamePattern = lazyPattern(`^[!-~]{1,253}$`)
	rolePattern        = lazyPattern(`^arn:[a-z-]+:iam::[0-9]{12}:role/[!-~]{1,600}$`)
)

// AWS is an identity for EKS.
type AWS struct {
	// Injected selects the pod's identity, in place of the keys.
	Injected                                   bool
	AccessKeyID, SecretAccessKey, SessionToken string
	// Role, if it has an ARN, is assumed first. A kubeconfig's role is assumed after it.
	Role Role
	// Namespace is that of the resource which asks.
	Namespace string
	// Shared means that other namespaces use the identity too. A kubeconfig then cannot choose its
	// external ID, or it could reach the roles that were meant for those.
	Shared bool
}

// A Role is an IAM role to assume.
type Role struct{ ARN, ExternalID string }

// Secrets implements Identity.
func (a AWS) Secrets() []string { return []string{a.SecretAccessKey, a.SessionToken} }

// IssuerFor implements Identity.
func (a AWS) IssuerFor(plugin kubeconfig.Plugin) (Issuer, error) {
	switch {
	case plugin.ClusterName == "":
		return Issuer{}, errors.New("it does not give the EKS cluster's name; set identity.clusterName")
	case plugin.Region == "":
		return Issuer{}, errors.New("it does not give the EKS cluster's region; set identity.region")
	case !clusterNamePattern().MatchString(plugin.ClusterName):
		return Issuer{}, errors.New("its exec entry has a cluster name that EKS cannot have; set identity.clusterName")
	case !regionPattern().MatchString(plugin.Region):
		return Issuer{}, errors.New("its region is not one such as eu-west-1; set identity.region")
	case plugin.RoleARN != "" && !rolePattern().MatchString(plugin.RoleARN):
		return Issuer{}, errors.New("its exec entry has a role that is not an ARN such as arn:aws:iam::111122223333:role/admin")
	case a.Injected && !hasWebIdentity() && os.Getenv(envPodIdentityURL) == "":
		return Issuer{}, settingErrorf("the provider's pod has no AWS identity, as it lacks %s with %s, and %s; give its service account a role", envRoleARN, envWebIdentityFile, envPodIdentityURL)
	}
	// Only STS knows whose a key is, so all keys count as one principal. They are replaced far more often than their user.
	roles, principal := a.rolesFor(plugin), "keys"
	if a.Injected {
		principal = os.Getenv(envRoleARN)
	}
	terms := []string{plugin.ClusterName, plugin.Region, a.AccessKeyID, principal}
	for _, role := range roles {
		principal, terms = role.ARN, append(terms, role.ARN, role.ExternalID)
	}
	return Issuer{Principal: []string{string(kubeconfig.AWS), principal}, Terms: terms, issue: func(ctx context.Context) (Token, error) {
		session, err := a.firstSession(ctx, plugin.Region)
		for _, role := range roles {
			if err == nil {
				session, err = a.assume(ctx, plugin.Region, session, role)
			}
		}
		if err != nil {
			return Token{}, err
		}
		return presign(ctx, session, plugin)
	}}, nil
}

func (a AWS) rolesFor(plugin kubeconfig.Plugin) []Role {
	var roles []Role
	if a.Role.ARN != "" {
		roles = append(roles, a.Role)
	}
	if plugin.RoleARN == "" || plugin.RoleARN == a.Role.ARN {
		return roles
	}
	role := Role{plugin.RoleARN, "provider-clusters:" + a.Namespace}
	if !a.Shared {
		role.ExternalID = cmp.Or(plugin.ExternalID, role.ExternalID)
	}
	return append(roles, role)
}

func hasWebIdentity() bool { return os.Getenv(envRoleARN) != "" && os.Getenv(envWebIdentityFile) != "" }

// sessionName shows the namespace in CloudTrail, and in the cluster's audit log.
func (a AWS) sessionName() *string {
	name := "provider-clusters-" + a.Namespace
	return new(name[:min(len(name), maxSessionName)])
}

func (a AWS) firstSession(ctx context.Context, region string) (aws.Credentials, error) {
	switch {
	case !a.Injected:
		return aws.Credentials{AccessKeyID: a.AccessKeyID, SecretAccessKey: a.SecretAccessKey, SessionToken: a.SessionToken}, nil
	case !hasWebIdentity():
		return podIdentity(ctx)
	}
	token, err := readTokenFile(envWebIdentityFile)
	if err != nil {
		return aws.Credentials{}, err
	}
	x := newExchange(ctx, "AWS STS", public)
	granted, err := sts.New(stsOptions(x, region)).AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn: new(os.Getenv(envRoleARN)), RoleSessionName: a.sessionName(), WebIdentityToken: &token, DurationSeconds: new(int32(sessionSeconds)),
	})
	if err != nil || granted.Credentials == nil {
		return aws.Credentials{}, awsFailure(x, err)
	}
	return sessionOf(granted.Credentials), nil
}

// podIdentity asks the agent of EKS Pod Identity.
func podIdentity(ctx context.Context) (session aws.Credentials, err error) {
	var token string
	if os.Getenv(envPodIdentityToken) != "" {
		if token, err = readTokenFile(envPodIdentityToken); err != nil {
			return session, err
		}
	}
	x := newExchange(ctx, "the EKS Pod Identity agent", local)
	session, err = endpointcreds.New(os.Getenv(envPodIdentityURL), func(o *endpointcreds.Options) {
		o.HTTPClient, o.Retryer, o.AuthorizationToken = x.client(), aws.NopRetryer{}, token
	}).Retrieve(ctx)
	if err != nil || !session.HasKeys() {
		return session, awsFailure(x, err)
	}
	return session, nil
}

func (a AWS) assume(ctx context.Context, region string, caller aws.Credentials, role Role) (aws.Credentials, error) {
	x := newExchange(ctx, "AWS STS", public)
	options := stsOptions(x, region)
	options.Credentials = fixedCredentials(caller)
	input := &sts.AssumeRoleInput{RoleArn: &role.ARN, RoleSessionName: a.sessionName(), DurationSeconds: new(int32(sessionSeconds))}
	if role.ExternalID != "" {
		input.ExternalId = &role.ExternalID
	}
	granted, err := sts.New(options).AssumeRole(ctx, input)
	if err == nil && granted.Credentials != nil {
		return sessionOf(granted.Credentials), nil
	}
	failure := awsFailure(x, err)
	if !failure.Outage && role != a.Role && a.Shared {
		failure.text += "; the kubeconfig's role must trust the config's identity with the external ID " + role.ExternalID
	}
	return aws.Credentials{}, failure
}

// stsOptions are for assuming a role. The reconciler retries, so the client does not.
func stsOptions(x *exchange, region string) sts.Options {
	options := sts.Options{Region: region, HTTPClient: x.client(), Retryer: aws.NopRetryer{}}
	if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		options.BaseEndpoint = &endpoint
	}
	return options
}

func fixedCredentials(session aws.Credentials) aws.CredentialsProviderFunc {
	return func(context.Context) (aws.Credentials, error) { return session, nil }
}

func sessionOf(c *ststypes.Credentials) aws.Credentials {
	return aws.Credentials{
		AccessKeyID: aws.ToString(c.AccessKeyId), SecretAccessKey: aws.ToString(c.SecretAccessKey), SessionToken: aws.ToString(c.SessionToken),
		CanExpire: c.Expiration != nil, Expires: aws.ToTime(c.Expiration),
	}
}

func awsFailure(x *exchange, err error) *Error {
	var refusal smithy.APIError
	if !errors.As(err, &refusal) {
		return x.failure("")
	}
	// The message of a wrong signature goes on, after a blank line, with the request that was expected, and that holds the session token.
	message, _, _ := strings.Cut(refusal.ErrorMessage(), "\n")
	failure := x.failure(refusal.ErrorCode() + ": " + message)
	failure.Outage = failure.Outage || refusal.ErrorCode() == "Throttling" || refusal.ErrorCode() == "IDPCommunicationError"
	return failure
}

// presign makes the token, and sends no request. It always names STS's public host, as the cluster accepts no other.
func presign(ctx context.Context, session aws.Credentials, plugin kubeconfig.Plugin) (Token, error) {
	expiry := time.Now().Add(eksTokenLife)
	if session.CanExpire && session.Expires.Before(expiry) {
		expiry = session.Expires
	}
	options := sts.Options{Region: plugin.Region, Credentials: fixedCredentials(session)}
	options.APIOptions = append(options.APIOptions, smithyhttp.SetHeaderValue("x-k8s-aws-id", plugin.ClusterName), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))
	request, err := sts.NewPresignClient(sts.New(options)).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return Token{}, errors.Wrap(err, "cannot sign a token")
	}
	return Token{Value: eksTokenPrefix + base64.RawURLEncoding.EncodeToString([]byte(request.URL)), ExpiresAt: expiry}, nil
}
