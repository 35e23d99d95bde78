package faults

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// find returns the resource, or nil if there is none.
func (s *subject) find() *framework.Object {
	resource, err := s.controlPlane.Find(s.kind.name, s.name)
	if apierrors.IsNotFound(err) {
		return nil
	}
	framework.Check(s.bed.t, err)
	return &resource
}

// checkOutcome checks what must be true as soon as a resource is Ready or gone.
func (s *subject) checkOutcome(last action) error {
	if last == remove {
		return s.kind.checkDeleted(s)
	}
	return s.kind.checkReady(s)
}

// checkCleanup checks what may become true a little later.
func (s *subject) checkCleanup(last action) error {
	if last != remove {
		if s.kind.checkReadyCleanup == nil {
			return nil
		}
		return s.kind.checkReadyCleanup(s)
	}
	err := cmp.Or(absent(s.controlPlane, "Secret", connectionSecret), exactly(listObjects(s.controlPlane, "ProviderConfigUsage")))
	if err != nil || s.kind.checkDeletedCleanup == nil {
		return err
	}
	return s.kind.checkDeletedCleanup(s)
}

// checkAtRest checks every subject again, because a late request may have undone a
// finished operation. It then looks for leftover processes and files.
func (r *run) checkAtRest() {
	// Restart a killed replica, as Kubernetes would, so that it can remove its old files.
	r.providers.standby.Start()
	defer r.providers.standby.Kill()
	r.awaitOutcomes(r.everySubject())
	framework.Eventually(r.t, func() error { return cmp.Or(r.providers.strayProcess(), r.providers.strayFile()) })
	r.progress("Checked at rest")
}

// awaitOutcomes waits until idle subjects are as their last operations left them.
func (r *run) awaitOutcomes(subjects []*subject) {
	for _, s := range subjects {
		last := &operation{action: (s.next + actions - 1) % actions}
		framework.Within(r.t, recoveryTimeout, func() error {
			r.providers.supervise()
			if resource := s.find(); !last.reported(resource) {
				return errors.Errorf("%s has not stayed as it was after its %s: %v", s.name, last.action, resource)
			}
			return errors.Wrapf(cmp.Or(s.checkOutcome(last.action), s.checkCleanup(last.action)), "%s at rest", s.name)
		})
	}
}

func (p *providers) strayProcess() error {
	strays := slices.DeleteFunc(slices.Clone(p.orphans), func(c process.Stat) bool { return !c.Running() })
	for _, replica := range p.running() {
		strays = append(strays, process.Descendants(replica.PID())...)
	}
	if len(strays) > 0 {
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

// checkNothingLeft looks for leftover objects, including those without
// an owner mark, which the subjects' checks cannot find.
func (r *run) checkNothingLeft() {
	for _, s := range r.everySubject() {
		if s.kind.cleanUp != nil {
			s.kind.cleanUp(s)
		}
	}
	left := slices.Concat(listObjects(r.garden.Cluster, "Shoot"), listObjects(r.In(""), "ProviderConfigUsage"))
	for _, cluster := range slices.Concat(r.rancher.Clusters(), r.provisioning.Clusters()) {
		left = append(left, "Rancher's cluster "+cluster.Name)
	}
	for _, token := range slices.Concat(r.rancher.Tokens(), r.provisioning.Tokens()) {
		if token.Description != accessSecret {
			left = append(left, "Rancher's token "+token.Name)
		}
	}
	for _, s := range r.everySubject() {
		left = append(left, slices.DeleteFunc(listObjects(s.controlPlane, "Secret", "ConfigMap", "Lease", "ManifestBundle"), func(id string) bool {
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
	texts, secrets := maps.Clone(r.sent), slices.Collect(maps.Keys(r.secrets))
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
