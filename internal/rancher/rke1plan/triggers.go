package rke1plan

import "github.com/providerclusters/provider-clusters/internal/encoding/jsontree"

// triggerNames are the fields of the RKE configuration that request a one-time operation. Rancher
// resets such a trigger when the operation is done, so repairing it as drift would repeat the operation.
var triggerNames = []string{"restore", "rotateCertificates", "rotateEncryptionKey"}

// extractTriggers deletes all triggers from a configuration and returns the active ones.
func extractTriggers(config map[string]any) map[string]any {
	active := activeTriggers(config)
	for _, name := range triggerNames {
		delete(config, name)
	}
	return active
}

// activeTriggers returns, by name, the triggers whose value requests the operation.
func activeTriggers(config map[string]any) map[string]any {
	active := map[string]any{}
	if scalarText(jsontree.Get(config, "restore", "restore")) == "true" {
		active["restore"] = config["restore"]
	}
	if config["rotateCertificates"] != nil {
		active["rotateCertificates"] = config["rotateCertificates"]
	}
	if scalarText(config["rotateEncryptionKey"]) == "true" {
		active["rotateEncryptionKey"] = true
	}
	return active
}

// fireTriggers sets in body the triggers that are new or changed since the previous write, and returns their names.
func (d *Desired) fireTriggers(body map[string]any, previous *clusterRecord) []string {
	var fired []string
	for name, value := range d.triggers {
		if previous.Triggers[name] != fingerprint(value) {
			jsontree.Set(body, value, configKey, name)
			fired = append(fired, displayPath(configKey, name))
		}
	}
	return fired
}

// TriggerPending reports whether a live cluster has an unfinished rotation or restore.
// A replace that is sent just as Rancher resets the trigger would set it again, and repeat the operation.
func TriggerPending(live map[string]any) bool {
	return len(activeTriggers(jsontree.GetAs[map[string]any](live, configKey))) > 0
}
