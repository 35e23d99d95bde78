# Health checks, as a patch for Argo CD's ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --patch-file examples/argocd/health.yaml
# With Argo CD's Helm chart, put the entries of data under configs.cm.
data:
  resource.customizations.health.clusters.m.crossplane.io_Shoot: &check |
    -- Argo CD applies no later commit while a sync waits, and only Healthy or Degraded ends the wait.
    -- So a state that the user asked for is Healthy, and a wait that may need a commit becomes Degraded.
    local requested = {Hibernated = true, Paused = true, ClusterAsleep = true, HeldByPolicy = true, AwaitingMaintenance = true}
    local blocked = {
      WaitingForConfig = true, WaitingForInput = true, WaitingForCluster = true, WaitingForDependency = true,
      WaitingForNamespace = true, ClusterUnreachable = true, APIServerUnavailable = true, RancherUnreachable = true,
      PodNotStarting = true, WaitingForRole = true, IssuerUnreachable = true,
    }
    -- Argo CD formats a given time only in its own zone, so shift the time to UTC first.
    local os = require("os")
    local aMinuteAgo = os.date("%Y-%m-%dT%H:%M:%SZ", os.time(os.date("!*t")) - 60)

    local isSet = obj.kind == "ManifestBundleSet"
    -- A set's Ready stays false from a soak into a wait, so its wait counts from the last change of its status.
    local function waitingSince(ready)
      local since = ready.lastTransitionTime or ""
      for _, entry in ipairs(isSet and obj.metadata.managedFields or {}) do
        if entry.subresource == "status" and (entry.time or "") > since then since = entry.time end
      end
      return since
    end
    -- An approval does not change the generation, so the status may not show it yet.
    local function isApproved()
      local at = obj.status.atProvider or {}
      return (obj.metadata.annotations or {})["clusters.m.crossplane.io/approve-stage"] == (at.revision or "") .. "/" .. (at.stage or "")
    end

    local function current(conditions, generation, conditionType)
      for _, c in ipairs(conditions or {}) do
        if c.type == conditionType and c.observedGeneration == generation then
          return c
        end
      end
      return {}
    end
    local function equal(a, b)
      if type(a) ~= "table" or type(b) ~= "table" then return a == b end
      for key in pairs(a) do if not equal(a[key], b[key]) then return false end end
      for key in pairs(b) do if a[key] == nil then return false end end
      return true
    end
    local function judge(prefix, conditions, generation)
      local ready, synced = current(conditions, generation, "Ready"), current(conditions, generation, "Synced")
      local function verdict(status, c)
        local message = prefix .. (c.message or c.reason or "waiting for this change to be seen")
        return {status = status, message = message, reason = c.reason, since = c.lastTransitionTime or ""}
      end
      if synced.reason == "ReconcilePaused" then
        return verdict("Requested", synced)
      elseif synced.status == "False" then
        return verdict("Degraded", synced)
      elseif ready.status == nil or synced.status == nil then
        return verdict("Progressing", {})
      elseif ready.status == "True" then
        return verdict("Healthy", ready)
      elseif requested[ready.reason] then
        return verdict("Requested", ready)
      elseif isSet and ready.reason == "AwaitingApproval" then
        return isApproved() and verdict("Progressing", {}) or verdict("Requested", ready)
      elseif blocked[ready.reason] and waitingSince(ready) <= aMinuteAgo then
        return verdict("Blocked", ready)
      end
      return verdict("Progressing", ready)
    end
    -- Argo CD keeps showing a message until the status changes, so it says where to find the latest.
    local function result(v)
      local status = ({Requested = "Healthy", Blocked = "Degraded"})[v.status] or v.status
      if v.status == "Healthy" then return {status = status} end
      return {status = status, message = v.message .. " (the resource's conditions and events have the latest)"}
    end

    local status, spec = obj.status or {}, obj.spec or {}
    local own = judge("", status.conditions, obj.metadata.generation)
    if own.reason == "ReconcilePaused" then
      -- Removing the annotation does not change the generation.
      local annotated = (obj.metadata.annotations or {})["crossplane.io/paused"] == "true"
      if not annotated and not equal(spec.managementPolicies, {}) then own = judge("") end
      return result(own)
    elseif obj.apiVersion == "clusters.m.crossplane.io/v1alpha1" then
      return result(own)
    end

    -- The rest is for a claim or composite. After an edit, Crossplane's Ready is true at the new generation before the
    -- change has reached the cluster. So read the conditions that the compositions copy into status.cluster and status.addons.
    local function part(name)
      local copy = status[name] or {}
      return judge(name .. ": ", equal(copy.parameters, spec.parameters) and copy.conditions or {}, copy.generation)
    end
    local cluster, addons = part("cluster"), part("addons")
    for _, v in ipairs({cluster, addons, own}) do
      if v.status == "Degraded" then return result(v) end
    end
    -- The add-ons wait for the cluster, so their minute starts once it is ready.
    if addons.status == "Blocked" and cluster.since > aMinuteAgo then addons.status = "Progressing" end
    for _, v in ipairs({cluster, addons}) do
      if v.status ~= "Healthy" then return result(v) end
    end
    return result(own)
  resource.customizations.health.clusters.m.crossplane.io_RKE1Cluster: *check
  resource.customizations.health.clusters.m.crossplane.io_RKE2Cluster: *check
  resource.customizations.health.clusters.m.crossplane.io_VCluster: *check
  resource.customizations.health.clusters.m.crossplane.io_ExternalCluster: *check
  resource.customizations.health.clusters.m.crossplane.io_ClusterAccess: *check
  resource.customizations.health.clusters.m.crossplane.io_ManifestBundle: *check
  resource.customizations.health.clusters.m.crossplane.io_ManifestBundleSet: *check
  resource.customizations.health.clusters.m.crossplane.io_KubeconfigMerge: *check
  resource.customizations.health.platform.example.org_ClusterClaim: *check
  resource.customizations.health.platform.example.org_XCluster: *check
  resource.customizations.health.platform.example.org_TeamCluster: *check
