package faults

import (
	"time"
)

// usesTarget spares the kinds whose backend is the garden or Rancher.
func usesTarget(k *kind, _ class) bool { return k != shootKind && k != rke1Kind && k != rke2Kind }

// restoreControlPlaneEtcd takes a snapshot in the middle of the operations, lets them go on, and restores it under the
// running providers. Half of the resources are edited after the snapshot, so that their spec and generation go back too.
func restoreControlPlaneEtcd(r *run, c heldOperations) {
	snapshot := r.Snapshot()
	c.release(false)
	for _, op := range c {
		if r.flipCoin() && op.action != remove {
			op.subject.applyUndoneEdit()
		}
	}
	r.workUntilRestore()
	r.Restore(snapshot)
	for _, s := range r.everySubject() {
		if op := s.operation.Load(); op != nil {
			op.restored = true
		}
	}
}

// restoreTargetEtcd does the same to the target cluster. Deletions stand still from the
// snapshot to the restore, because nobody would be left to delete what the restore brings back.
func restoreTargetEtcd(r *run, c heldOperations) {
	r.deletionsStopped.Store(true)
	defer r.deletionsStopped.Store(false)
	snapshot := r.target.Snapshot()
	for _, op := range c {
		heldOperations{op}.release(op.action == remove)
	}
	r.workUntilRestore()
	r.target.Restore(snapshot)
}

// workUntilRestore gives the providers time for the work that the restore will undo. Until they notice the restore, a resource may say Ready.
func (r *run) workUntilRestore() {
	time.Sleep(time.Second + time.Duration(r.random.Int64N(int64(2*time.Second))))
	for _, s := range r.everySubject() {
		if op := s.operation.Load(); op != nil {
			op.verified, op.mayReportEarly = false, op.action != remove
		}
	}
}
