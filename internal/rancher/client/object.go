package client

// Object holds the fields that every Rancher resource has.
type Object struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	// State is active, provisioning, updating, removing or one of many others.
	State string `json:"state"`
	// Transitioning is yes, no or error.
	Transitioning string `json:"transitioning"`
	Message       string `json:"transitioningMessage"`
	// Removed is the deletion timestamp.
	Removed string `json:"removed"`
}

// Active reports whether the object is healthy and Rancher is not changing it.
func (o Object) Active() bool { return o.State == "active" && !o.Removing() }

// Removing reports whether the object is being deleted.
func (o Object) Removing() bool { return o.Removed != "" || o.State == "removing" }

// Updating reports whether Rancher is applying a change and has reported no error.
func (o Object) Updating() bool {
	return (o.State == "updating" || o.State == "upgrading") && !o.Failing()
}

// Failing reports whether Rancher's last operation on the object failed.
func (o Object) Failing() bool { return o.Transitioning == "error" }

func (o Object) key() string { return o.ID }

// A Condition is one of the facts from which Rancher derives an object's state.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Message            string `json:"message"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

// Conditions are all the conditions of an object.
type Conditions []Condition

// Get returns the condition of a type, or the zero value.
func (c Conditions) Get(conditionType string) Condition {
	for _, condition := range c {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{}
}

// IsTrue reports whether the condition of a type is present and true.
func (c Conditions) IsTrue(conditionType string) bool { return c.Get(conditionType).Status == "True" }
