package cloud

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
)

const (
	// Account is the AWS account of every principal.
	Account = "111122223333"
	// PodIdentityPath is where the Pod Identity agent serves the role PodIdentityRole.
	PodIdentityPath = "/v1/credentials"
	// PodIdentityRole must be added with a PodToken.
	PodIdentityRole = "arn:aws:iam::" + Account + ":role/pod-identity"

	defaultSessionSeconds = 3600
)

// An AccessKey is a user's, or a session's.
type AccessKey struct{ ID, Secret, SessionToken string }

type awsKey struct {
	AccessKey

	// principal is the ARN of the user or role.
	principal, sessionName string
	expiresAt              time.Time
}

// AddAWSUser creates an IAM user, or gives it one more key. It returns the user's ARN.
func (s *Server) AddAWSUser(name string) (string, AccessKey) {
	key := awsKey{AccessKey: AccessKey{ID: "AKIA" + rand.Text()[:16], Secret: rand.Text()}, principal: "arn:aws:iam::" + Account + ":user/" + name}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awsKeys[key.ID] = key
	return key.principal, key.AccessKey
}

// newSession's token is as long as a real one, and has its special characters.
func (s *Server) newSession(role, name string, life time.Duration) awsKey {
	key := awsKey{
		AccessKey: AccessKey{ID: "ASIA" + rand.Text()[:16], Secret: rand.Text(), SessionToken: strings.Repeat(rand.Text()+"/+", 35) + "=="},
		principal: role, sessionName: name, expiresAt: time.Now().Add(life).UTC().Truncate(time.Second),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awsKeys[key.ID] = key
	return key
}

func stsError(w http.ResponseWriter, status int, code, message string) {
	if status == http.StatusServiceUnavailable {
		code, message = "ServiceUnavailable", "Service is unavailable"
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, "<ErrorResponse><Error><Type>Sender</Type><Code>%s</Code><Message>%s</Message></Error><RequestId>%s</RequestId></ErrorResponse>", code, message, rand.Text())
}

func (s *Server) serveSTS(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	action := r.FormValue("Action")
	if action == "AssumeRoleWithWebIdentity" {
		s.assumeRole(w, r, func(role Settings) bool {
			return role.PodToken != "" && role.PodToken == r.FormValue("WebIdentityToken")
		})
		return
	}
	signed := signatureOf(r)
	s.mu.Lock()
	caller, known := s.awsKeys[signed.keyID]
	s.mu.Unlock()
	switch {
	case !known || caller.SessionToken != signed.sessionToken:
		stsError(w, http.StatusForbidden, "InvalidClientTokenId", "The security token in the request is invalid.")
	case !caller.expiresAt.IsZero() && time.Now().After(caller.expiresAt):
		stsError(w, http.StatusForbidden, "ExpiredToken", "The security token in the request has expired.")
	case !signed.matches(r, body, caller.Secret):
		stsError(w, http.StatusForbidden, "SignatureDoesNotMatch", "The signature is not the one that was calculated.\n\nThe request was signed at "+signed.date)
	case action == "AssumeRole":
		s.assumeRole(w, r, func(role Settings) bool {
			return role.Trusts == caller.principal && (role.ExternalID == "" || role.ExternalID == r.FormValue("ExternalId"))
		})
	case action == "GetCallerIdentity":
		identity := object{"Account": Account, "Arn": caller.principal, "UserId": "AIDAUSER"}
		if caller.sessionName != "" {
			identity["Arn"], identity["UserId"] = "arn:aws:sts::"+Account+":assumed-role/"+path.Base(caller.principal)+"/"+caller.sessionName, "AROAROLE:"+caller.sessionName
		}
		reply(w, http.StatusOK, object{"GetCallerIdentityResponse": object{"GetCallerIdentityResult": identity}})
	default:
		stsError(w, http.StatusBadRequest, "InvalidAction", "The stand-in does not have this action.")
	}
}

func (s *Server) assumeRole(w http.ResponseWriter, r *http.Request, allowed func(Settings) bool) {
	role, name := r.FormValue("RoleArn"), r.FormValue("RoleSessionName")
	seconds, err := strconv.Atoi(r.FormValue("DurationSeconds"))
	if err != nil {
		seconds = defaultSessionSeconds
	}
	if seconds < 900 || seconds > defaultSessionSeconds || len(name) < 2 || len(name) > 64 {
		stsError(w, http.StatusBadRequest, "ValidationError", "DurationSeconds or RoleSessionName is out of range.")
		return
	}
	life, status := s.find(role).authorize(Request{Host: r.Host, SessionName: name, Seconds: seconds}, http.StatusForbidden, allowed)
	if status != http.StatusOK {
		stsError(w, status, "AccessDenied", "Not authorized to perform sts:"+r.FormValue("Action"))
		return
	}
	session := s.newSession(role, name, min(life, time.Duration(seconds)*time.Second))
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
		"<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>",
		r.FormValue("Action"), session.ID, session.Secret, session.SessionToken, session.expiresAt.Format(time.RFC3339))
}

func (s *Server) servePodIdentity(w http.ResponseWriter, r *http.Request) {
	life, status := s.find(PodIdentityRole).authorize(Request{Host: r.Host}, http.StatusBadRequest, func(role Settings) bool { return role.PodToken == r.Header.Get("Authorization") })
	if status != http.StatusOK {
		http.Error(w, "The service account's token is not accepted", status)
		return
	}
	session := s.newSession(PodIdentityRole, "eks-pod", life)
	reply(w, status, object{"AccessKeyId": session.ID, "SecretAccessKey": session.Secret, "Token": session.SessionToken, "Expiration": session.expiresAt})
}
