# Health checks, as a patch for Argo CD's ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --patch-file examples/argocd/health.yaml
# With Argo CD's Helm chart, put the entries of data under configs.cm.
data:
  resource.customizations.health.clusters.m.crossplane.io_Shoot: &managed |
    local function current(conditionType)
      for _, c in ipairs((obj.status or {}).conditions or {}) do
        if c.type == conditionType and c.observedGeneration == obj.metadata.generation then
          return c
        end
      end
      return {}
    end
    local function verdict(status, c)
      return {status = status, message = c.message or c.reason}
    end

    local ready, synced = current("Ready"), current("Synced")
    if synced.reason == "ReconcilePaused" then
      return verdict("Suspended", synced)
    elseif synced.status == "False" then
      return verdict("Degraded", synced)
    elseif ready.status == nil or synced.status == nil then
      return {status = "Progressing", message = "Waiting for the provider to see this generation"}
    elseif ready.status == "True" then
      return verdict("Healthy", ready)
    elseif ({Hibernated = true, Paused = true, ClusterAsleep = true, HeldByPolicy = true})[ready.reason] then
      return verdict("Suspended", ready)
    end
    return verdict("Progressing", ready)
  resource.customizations.health.clusters.m.crossplane.io_RKE1Cluster: *managed
  resource.customizations.health.clusters.m.crossplane.io_VCluster: *managed
  resource.customizations.health.clusters.m.crossplane.io_ExternalCluster: *managed
  resource.customizations.health.clusters.m.crossplane.io_ManifestBundle: *managed
  resource.customizations.health.clusters.m.crossplane.io_KubeconfigMerge: *managed

  # After an edit, Crossplane's Ready is true at the new generation before the change has reached
  # the cluster. So this check also reads the conditions that the compositions copy into status.cluster and status.addons.
  resource.customizations.health.platform.example.org_ClusterClaim: &composed |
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
    local function judge(name, conditions, generation)
      local ready, synced = current(conditions, generation, "Ready"), current(conditions, generation, "Synced")
      local function verdict(status, c)
        return {status = status, message = name .. ": " .. (c.message or c.reason or "waiting for this change to be seen")}
      end
      if synced.reason == "ReconcilePaused" then
        return verdict("Suspended", synced)
      elseif synced.status == "False" then
        return verdict("Degraded", synced)
      elseif ({Hibernated = true, Paused = true, ClusterAsleep = true, HeldByPolicy = true})[ready.reason] then
        return verdict("Suspended", ready)
      elseif ready.status ~= "True" or synced.status ~= "True" then
        return verdict("Progressing", ready)
      end
      return {status = "Healthy"}
    end

    local status = obj.status or {}
    local verdicts = {}
    for _, name in ipairs({"cluster", "addons"}) do
      local part = status[name] or {}
      local upToDate = equal(part.parameters, obj.spec.parameters)
      table.insert(verdicts, judge(name, upToDate and part.conditions or {}, part.generation))
    end
    table.insert(verdicts, judge(obj.kind, status.conditions, obj.metadata.generation))
    for _, worst in ipairs({"Degraded", "Suspended", "Progressing"}) do
      for _, v in ipairs(verdicts) do
        if v.status == worst then return v end
      end
    end
    return {status = "Healthy"}
  resource.customizations.health.platform.example.org_XCluster: *composed
  resource.customizations.health.platform.example.org_TeamCluster: *composed
