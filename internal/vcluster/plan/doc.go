// Package plan decides what to do with a virtual cluster. NewDesired turns a resource's request into a
// chart and values, For compares those with the host's state, and Check refuses an install or upgrade
// that cannot work or would lose data.
//
// The package talks to no server and reads no clock, so the same input always gives the same result.
// Once a desired release is installed and healthy, the plan for it is empty.
package plan
