package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// Reasons that every kind may give for Ready=False while it waits. They clear by themselves.
const (
	// ReasonPending: the provider has not looked at the resource yet.
	ReasonPending xpv2.ConditionReason = "Pending"
	// ReasonWaitingForConfig: the provider config does not exist.
	ReasonWaitingForConfig xpv2.ConditionReason = "WaitingForConfig"
	// ReasonWaitingForInput: a Secret, a ConfigMap or one of their keys does not exist.
	ReasonWaitingForInput xpv2.ConditionReason = "WaitingForInput"
	// ReasonWaitingForCluster: the cluster resource does not exist, or has published no kubeconfig.
	ReasonWaitingForCluster xpv2.ConditionReason = "WaitingForCluster"
	// ReasonClusterAsleep: the cluster that this resource needs is hibernated or paused.
	ReasonClusterAsleep xpv2.ConditionReason = "ClusterAsleep"
	// ReasonClusterUnreachable: the cluster does not answer, or says that it is not ready.
	ReasonClusterUnreachable xpv2.ConditionReason = "ClusterUnreachable"
	// ReasonConnecting: the cluster's first answer is still awaited.
	ReasonConnecting xpv2.ConditionReason = "Connecting"
	// ReasonUpdating: a change is on its way to the backend.
	ReasonUpdating xpv2.ConditionReason = "Updating"
	// ReasonHeldByPolicy: the management policies forbid what is left to do.
	ReasonHeldByPolicy xpv2.ConditionReason = "HeldByPolicy"
	// ReasonHibernated: this cluster is hibernated. Resources that name it do not dial it.
	ReasonHibernated xpv2.ConditionReason = "Hibernated"
	// ReasonPaused: this cluster is paused. Resources that name it do not dial it.
	ReasonPaused xpv2.ConditionReason = "Paused"
)

// Reasons that every kind may give for Synced=False: someone must act.
const (
	// ReasonInvalidConfig: the provider config lacks a block, or a value in it cannot work.
	ReasonInvalidConfig xpv2.ConditionReason = "InvalidConfig"
	// ReasonNamespaceNotAllowed: the config's allowedNamespaces leaves this namespace out.
	ReasonNamespaceNotAllowed xpv2.ConditionReason = "NamespaceNotAllowed"
	// ReasonNamespaceNotTrusted: the config's trustedNamespaces leaves this namespace out.
	ReasonNamespaceNotTrusted xpv2.ConditionReason = "NamespaceNotTrusted"
	// ReasonInvalidKubeconfig: a kubeconfig does not parse, runs a program or names a file.
	ReasonInvalidKubeconfig xpv2.ConditionReason = "InvalidKubeconfig"
	// ReasonInvalidReference: a selector matches several clusters, or a ref names one with no connection secret.
	ReasonInvalidReference xpv2.ConditionReason = "InvalidReference"
	// ReasonCredentialRefused: a server refuses the credential, or its certificate is not trusted.
	ReasonCredentialRefused xpv2.ConditionReason = "CredentialRefused"
	// ReasonNotOwned: something of that name exists and is not this resource's.
	ReasonNotOwned xpv2.ConditionReason = "NotOwned"
	// ReasonBoundElsewhere: the resource now points away from what its bound-to annotation records.
	ReasonBoundElsewhere xpv2.ConditionReason = "BoundElsewhere"
	// ReasonCannotPublish: the connection secret cannot be written.
	ReasonCannotPublish xpv2.ConditionReason = "CannotPublish"
	// ReasonUndecodable: the stored resource, or its config, has a value that the provider cannot decode.
	ReasonUndecodable xpv2.ConditionReason = "Undecodable"
	// ReasonCannotSave: the control plane refuses the resource's annotations, finalizer or status.
	ReasonCannotSave xpv2.ConditionReason = "CannotSave"
	// ReasonLimitExceeded: an input, or a server's answer, is larger than the provider accepts.
	ReasonLimitExceeded xpv2.ConditionReason = "LimitExceeded"
)
