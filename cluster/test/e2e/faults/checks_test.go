package faults

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// find returns the resource, or nil if there is none.
func (s *subject) find() *framework.Object {
	resource, err := s.home.Find(s.kind.name, s.name)
	if apierrors.IsNotFound(err) {
		return nil
	}
	framework.Check(s.w.t, err)
	return &resource
}

// outcome checks what a resource promises by being Ready or gone.
func (s *subject) outcome(last action) error {
	if last == remove {
		return s.kind.released(s)
	}
	return s.kind.inEffect(s)
}

// aftermath checks what may follow a little later.
func (s *subject) aftermath(last action) error {
	if last != remove {
		if s.kind.tidy == nil {
			return nil
		}
		return s.kind.tidy(s)
	}
	err := cmp.Or(absent(s.home, "Secret", connectionSecret), exactly(inventory(s.home, "ProviderConfigUsage")))
	if err != nil || s.kind.swept == nil {
		return err
	}
	return s.kind.swept(s)
}

// checkAtRest checks every subject once more, as a late request may have undone a finished step, and then the providers.
func (r *run) checkAtRest() {
	// A replica that was killed comes back, as its container would, and finds its own files.
	r.providers.standby.Start()
	defer r.providers.standby.Kill()
	for _, s := range r.everySubject() {
		last := &step{action: (s.next + actions - 1) % actions}
		framework.Within(r.t, patience, func() error {
			r.providers.supervise()
			if resource := s.find(); !last.reported(resource) {
				return errors.Errorf("%s has not stayed as it was after its %s: %v", s.name, last.action, resource)
			}
			return errors.Wrapf(cmp.Or(s.outcome(last.action), s.aftermath(last.action)), "%s at rest", s.name)
		})
	}
	framework.Eventually(r.t, func() error { return cmp.Or(r.providers.strayProcess(), r.providers.strayFile()) })
	r.progress("Checked at rest")
}

func (p *providers) strayProcess() error {
	strays := slices.DeleteFunc(slices.Clone(p.orphans), func(c child) bool { return !c.running() })
	if strays = slices.Concat(strays, descendants(p.leader.PID()), descendants(p.other.PID())); len(strays) > 0 {
		return errors.Errorf("processes are left: %+v", strays)
	}
	return nil
}

func (p *providers) strayFile() error {
	for _, replica := range p.all() {
		if left, err := os.ReadDir(replica.TempDir); err != nil || len(left) > 0 {
			return cmp.Or(err, errors.Errorf("temporary files are left: %v", left))
		}
	}
	return nil
}

// checkNothingLeft looks for what the provider has made without a mark that would lead to a subject.
func (r *run) checkNothingLeft() {
	left := slices.Concat(inventory(r.garden.Cluster, "Shoot"), inventory(r.In(""), "ProviderConfigUsage"))
	for _, cluster := range r.rancher.Clusters() {
		left = append(left, "Rancher's cluster "+cluster.Name)
	}
	for _, token := range r.rancher.Tokens() {
		if token.Description != accessSecret {
			left = append(left, "Rancher's token "+token.Name)
		}
	}
	for _, s := range r.everySubject() {
		left = append(left, slices.DeleteFunc(inventory(s.home, "Secret", "ConfigMap"), func(id string) bool {
			return id == "Secret/"+accessSecret || id == "Secret/private"
		})...)
	}
	if len(left) > 0 {
		r.t.Errorf("Left behind: %v", left)
	}
}

// checkSecrets searches the logs, and everything but Secrets that a provider has sent to the control plane.
func (r *run) checkSecrets() {
	r.mu.Lock()
	texts, secrets := maps.Clone(r.said), slices.Collect(maps.Keys(r.secrets))
	r.mu.Unlock()
	for _, p := range r.providers.all() {
		texts[p.Log()] = "a provider's log"
	}
	for text, place := range texts {
		for _, secret := range secrets {
			if i := framework.IndexOfAnyForm(text, secret); i >= 0 {
				r.t.Errorf("A secret value is in %s: %q", place, text[max(0, i-300):min(len(text), i+60)])
			}
		}
	}
	r.t.Logf("Searched %d texts for %d secret values", len(texts), len(secrets))
}
