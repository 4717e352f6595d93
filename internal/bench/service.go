package main

import "fmt"

const (
	serviceName, crowdName, workersName = "service", "crowd", "workers"
	servedName, servedPostgresName      = "corbel, service", "corbel, service on PostgreSQL"
	oneWorkerName                       = "one worker"
	crowdResources                      = 50
)

func (r *report) judgeService() {
	for _, size := range []int{1, 1000} {
		for _, op := range []string{opCreate, opChange} {
			direct := key{serviceName, size, op, corbelName}
			r.atMost(direct.of(servedName), direct, 2, 0, "the direct time, on SQLite")
			r.atMost(direct.of(servedPostgresName), direct.of(postgresName), 2, 0, "the direct time, on PostgreSQL")
		}
	}
	// The case fails, and records no time, on any error or lost entry.
	crowd, goal := key{crowdName, 200, opCreate, corbelName}, "no error or lost entry"
	if found := r.find(crowd); found == nil {
		r.leave(crowd.what(), goal, notRun)
	} else {
		r.decide(crowd.what(), goal, fmt.Sprintf("none, in %.1f s; the server took %.0f MB", found.Median, found.ChildrenMB), true)
	}
	r.faster(key{workersName, 16, opCreate, corbelName}, oneWorkerName, 3)
}
