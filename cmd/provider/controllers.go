package main

import (
	"context"

	"github.com/providerclusters/provider-clusters/internal/controller/clusteraccess"
	"github.com/providerclusters/provider-clusters/internal/controller/config"
	"github.com/providerclusters/provider-clusters/internal/controller/externalcluster"
	"github.com/providerclusters/provider-clusters/internal/controller/kubeconfigmerge"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundle"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundleset"
	"github.com/providerclusters/provider-clusters/internal/controller/rke1cluster"
	"github.com/providerclusters/provider-clusters/internal/controller/rke2cluster"
	"github.com/providerclusters/provider-clusters/internal/controller/shoot"
	"github.com/providerclusters/provider-clusters/internal/controller/vcluster"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// controllers lists the Setup function of every controller.
var controllers = []func(context.Context, *reconciler.Environment) error{
	clusteraccess.Setup,
	config.Setup,
	externalcluster.Setup,
	kubeconfigmerge.Setup,
	manifestbundle.Setup,
	manifestbundleset.Setup,
	rke1cluster.Setup,
	rke2cluster.Setup,
	shoot.Setup,
	vcluster.Setup,
}
