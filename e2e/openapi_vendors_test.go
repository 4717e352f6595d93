//go:build unix

package e2e

import (
	"net/http"
	"testing"
)

const (
	depotPath = "/subscriptions/s/resourceGroups/g/providers/Example.Depots/depots/main"
	depot     = `
  depot:
    type: api:Depot
    properties: {resourceGroupName: g, depotName: main, location: West Europe, capacity: 1, tags: {team: a}, adminPassword: not-for-show}`
	bay = `
  bay: {type: "api:Bay", properties: {resourceGroupName: g, depotName: "${depot.id}", bayName: north, width: 4}}`
	queuePath = "/v1/projects/p/queues/main"
	queue     = `
  queue:
    type: api:Queue
    properties: {project: p, queueId: main, tier: basic, depth: 1, labels: {team: a}}`
)

func TestAzureLifecycle(t *testing.T) {
	u := newAPIUser(t, "azure", depot+bay+"\noutputs: {id: '${bay.id}', state: '${depot.provisioningState}'}")
	u.up("PUT main", "PUT north")
	if id, state := u.output("id"), u.output("state"); id != depotPath+"/bays/north" || state != "Succeeded" {
		t.Errorf("the ID is %s and the state %s", id, state)
	}
	u.isSettled()

	// Someone adds a tag between the read and the write.
	u.behind(func(s *apiServer) {
		s.intercept = func(c *apiCall) int {
			if c.Method == http.MethodPut {
				s.objects[depotPath]["tags"].(jsonObject)["cost"], s.objects[depotPath]["etag"], s.intercept = "theirs", `"other"`, nil
			}
			return 0
		}
	})
	u.change("capacity: 1", "capacity: 2")
	u.previews("update depot")
	u.up("PUT main", "PUT main")
	u.holds(depotPath, `"capacity":2`, `"cost":"theirs"`)
	u.change("team: a", "owner: b")
	u.change("West Europe", "WestEurope")
	u.previews("update depot")
	u.change("WestEurope", "westeurope")
	u.up("PUT main")
	u.holds(depotPath, `"owner"`, `"cost"`, `!"team"`)

	u.behind(func(s *apiServer) { s.objects[depotPath]["properties"].(jsonObject)["capacity"] = 7 })
	u.repairs("2 => 7")
	u.sent("PUT main")
	u.change("westeurope", "eastus")
	u.previews("replace depot", "replace bay")
	u.up("DELETE north", "DELETE main", "PUT main", "PUT north")

	u.run("state", "delete", "bay", "--yes")
	u.run("state", "delete", "depot", "--yes")
	u.change("not-for-show}", "not-for-show}\n    options: {import: "+depotPath+"}")
	u.change("width: 4}", "width: 4}, options: {import: "+depotPath+"/bays/north}")
	u.up()
	u.isSettled()
	u.destroysAll()
}

func TestGoogleLifecycle(t *testing.T) {
	u := newAPIUser(t, "google", queue+"\noutputs: {id: '${queue.id}'}")
	u.up("POST queues")
	if id := u.output("id"); id != "projects/p/queues/main" {
		t.Errorf("the ID is %s", id)
	}
	u.behind(func(s *apiServer) { s.objects[queuePath]["description"] = "theirs" })
	u.isSettled()
	u.change("depth: 1, labels: {team: a}", "depth: 2")
	u.up("PATCH main")
	u.holds(queuePath, `"depth":2`, "theirs", "!team")
	u.behind(func(s *apiServer) { s.objects[queuePath]["depth"] = 7 })
	u.change("tier: basic", "tier: basic, description: mine")
	u.up("PATCH main") // which neither mends that nor hides it
	u.repairs("2 => 7")
	u.sent("PATCH main")
	u.change("basic", "premium")
	u.up("DELETE main", "POST queues")

	u.run("state", "delete", "queue", "--yes")
	u.change("depth: 2}", "depth: 2}\n    options: {import: projects/p/queues/main}")
	u.up()
	u.isSettled()
	u.destroysAll()
}

func TestOperationsAreResumedAfterAKill(t *testing.T) {
	for _, test := range []struct{ api, resource, from, to, create, update, delete string }{
		{"rest", widget, "lamp", "torch", "POST widgets", "PATCH 2", "DELETE 2"},
		{"azure", depot, "capacity: 1", "capacity: 2", "PUT main", "PUT main", "DELETE main"},
		{"google", queue, "depth: 1", "depth: 2", "POST queues", "PATCH main", "DELETE main"},
	} {
		t.Run(test.api, func(t *testing.T) {
			u := newAPIUser(t, test.api, test.resource)
			u.behind(func(s *apiServer) { s.deferred = true })
			u.killedWhilePolling("up", "--yes")
			u.up(test.create).says("its interrupted create had succeeded")
			u.isSettled()
			u.change(test.from, test.to)
			u.killedWhilePolling("up", "--yes")
			u.up(test.update, test.update).says("waiting for the operation that an earlier run began")
			u.isSettled()
			u.killedWhilePolling("destroy", "--yes")
			u.run("destroy", "--yes")
			u.sent(test.delete)
			u.destroysAll()
		})
	}
}

func TestAFailedOperationIsFinishedByTheNextUpdate(t *testing.T) {
	for _, test := range []struct{ api, resource, from, to, create, update string }{
		{"azure", depot, "capacity: 1", "capacity: 2", "PUT main", "PUT main"},
		{"google", queue, "depth: 1", "depth: 2", "POST queues", "PATCH main"},
	} {
		t.Run(test.api, func(t *testing.T) {
			u := newAPIUser(t, test.api, test.resource)
			for _, request := range []string{test.create, test.update} {
				u.behind(func(s *apiServer) { s.failing = true })
				u.try("up", "--yes").exits(1).says("the region is full")
				u.behind(func(s *apiServer) { s.failing = false })
				u.up(request, request)
				u.isSettled()
				u.declare(test.resource)
				u.change(test.from, test.to)
			}
			u.destroysAll()
		})
	}
}
