//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/testenv"
)

var workerKills = flag.Int("worker-kills", 0, "how many workers to kill at random moments of a job")

func TestWorkersOnPostgresAreStopped(t *testing.T) {
	t.Parallel()
	database := testenv.StartPostgres(t, "fsync=off").URL()
	service := serviceOn(t, "--store", database)
	for name, test := range map[string]func(*crew){"finishes": testAKilledJobFinishes, "doubts": testAKilledJobNeedsRecovery, "signals": testTheStagesOfAStop, "child": testAJobAloneIsStopped} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newCrew(t).on(service, database, name))
		})
	}
	t.Run("set up wrongly", func(t *testing.T) {
		t.Parallel()
		c := newCrew(t)
		start := func(store, url string) outcome {
			return c.try("worker", "--store", store, "--config", c.configFile(map[string]any{"service": url})).exits(1)
		}
		start(database+"&schema=another", service.URL).says("does not use this worker's database")
		start(database, "http://127.0.0.1:1").says("could not reach their service", "127.0.0.1:1")
	})
	t.Run("the server is killed", func(t *testing.T) {
		t.Parallel()
		c, replica := newCrew(t), serviceOn(t, "--store", database)
		replica.Admin, c.env["CORBEL_LEASE_TERM"] = service.Admin, "1m"
		c.on(replica, database, "server").commit(slowThenNext)
		c.startWorker("only")
		queued := c.begins(c.queue(api.JobUpdate), "create slow")
		replica.End(syscall.SIGKILL)
		c.openGate()
		c.eventually("the end of the call", func() bool { return len(c.objects()) == 1 })
		replica.Restart()
		c.equal("the attempt", c.ends(queued, api.JobSucceeded).Attempt, 1)
		c.didInOrder("create slow", "create next")
		c.tracks("slow", "next")
	})
	t.Run("the server stays down", func(t *testing.T) {
		t.Parallel()
		c, replica := newCrew(t), serviceOn(t, "--store", database)
		replica.Admin = service.Admin
		c.on(replica, database, "outage").commit(slowThenNext)
		worker := c.startWorker("only")
		queued := c.begins(c.queue(api.JobUpdate), "create slow")
		replica.End(syscall.SIGKILL)
		c.openGate()
		var rescued []string
		worker.until("the rescue of a result", func() bool {
			rescued, _ = filepath.Glob(filepath.Join(c.workDir, "job-*/home/.corbel/rescued/*.json"))
			return len(rescued) > 0
		})
		replica.Restart()
		ended := c.awaitEnd(queued)
		file := regexp.MustCompile("recover --from (" + regexp.QuoteMeta(c.workDir) + "/rescued/[^`]+)").FindStringSubmatch(ended.Problem)
		if file == nil || (ended.Status != api.JobErrored && ended.Status != api.JobNeedsRecovery) {
			t.Fatalf("the job should fail, and name the file with its results: %+v", ended)
		}
		c.onceFree("recover", "--from", file[1]).exits(0)
		c.deploy()
		c.didInOrder("create slow", "create next")
	})
}

const slowThenNext = `
resources:
  slow: {type: fake:Thing, properties: {name: slow, waitFor: GATE}}
  next: {type: fake:Thing, properties: {name: next, input: "${slow.id}"}}`

// The update is settled by reading, and the create by looking for the ID that its plan has.
func testAKilledJobFinishes(c *crew) {
	c.env["FAKETF_PLANS_IDS"] = "1"
	const program = `
resources:
  old: {type: fake:Thing, properties: {name: old, input: one, waitFor: GATE}}`
	c.openGate()
	c.commit(program)
	first := c.startWorker("first")
	c.deploy()
	c.calls()
	c.closeGate()
	commit := c.commit(strings.Replace(program, "one", "two", 1) + `
  done: {type: fake:Thing, properties: {name: done}}
  slow: {type: fake:Thing, properties: {name: slow, input: "${done.id}", waitFor: GATE}}
  next: {type: fake:Thing, properties: {name: next, input: "${slow.id} ${old.output}"}}`)
	queued := c.begins(c.queue(api.JobUpdate), "update old", "create slow")
	c.startWorker("second")
	first.kill()
	c.did("update old", "create done", "create slow")
	c.commit("resources: {}")
	c.openGate()
	ended := c.ends(queued, api.JobSucceeded)
	c.equal("the job", fmt.Sprint(ended.Attempt, ended.Worker, ended.Commit), fmt.Sprint(2, "second", commit))
	c.did("update old", "create slow", "create next")
	c.holds("old", "done", "slow", "next")
	c.tracks("old", "done", "slow", "next")
	c.leftNoFolder()
}

func testAKilledJobNeedsRecovery(c *crew) {
	first := c.startWorker("first")
	killedJobNeedsRecovery(c, func() {
		c.startWorker("second")
		first.kill()
	})
}

func TestALoneServerIsKilledInAJob(t *testing.T) {
	t.Parallel()
	c := newCrew(t).onLoneServer()
	killedJobNeedsRecovery(c, func() {
		c.service.End(syscall.SIGKILL)
		c.service.Restart()
	})
}

func killedJobNeedsRecovery(c *crew, kill func()) {
	c.commit(slowThenNext + `
  done: {type: fake:Thing, properties: {name: done}}
  lost: {type: fake:Thing, properties: {name: lost, input: "${done.id}", waitFor: GATE}}`)
	queued := c.begins(c.queue(api.JobUpdate), "create slow", "create lost")
	kill()
	c.plant("slow", "") // as if this call had landed, and its answer were lost
	ended := c.ends(queued, api.JobNeedsRecovery)
	var doubted []string
	for _, doubt := range ended.Doubts {
		doubted = append(doubted, doubt.Name)
	}
	c.sameItems("the doubts", doubted, "slow", "lost")
	c.equal("the problem advises", strings.Contains(ended.Problem, "corbel recover --stack "+c.pool), true)
	c.openGate()
	c.ends(c.queue(api.JobUpdate), api.JobNeedsRecovery)
	c.did("create slow", "create done", "create lost")
	c.tracks("done", "creating slow", "creating lost")

	c.run("recover", "--stack", c.pool, "--adopt", "slow="+thingID("slow"), "--drop", "lost")
	c.deploy()
	c.sameItems("the creates", c.calls("create", "delete"), "create lost", "create next")
	c.holds("slow", "next", "done", "lost")
	c.tracks("slow", "next", "done", "lost")
	c.leftNoFolder()
}

func testAJobAloneIsStopped(c *crew) {
	c.commit(slowThenNext)
	c.startWorker("only")
	queued := c.begins(c.queue(api.JobUpdate), "create slow")
	c.run("cancel", "--yes")
	c.eventually("the request to stop", func() bool { return strings.Contains(c.run("job", "show", queued.ID).stdout, "asked this run to stop") })
	c.openGate()
	c.ends(queued, api.JobCancelled)
	c.tracks("slow")

	// A built-in provider's commands are children of the job's process.
	c.commit(slowThenNext + `
  fatal: {type: "command:local:Command", properties: {create: "kill -9 $PPID # ${next.id}"}}`)
	ended := c.ends(c.queue(api.JobUpdate), api.JobNeedsRecovery)
	c.equal("the attempt, and its doubts", fmt.Sprintf("%d %d %s", ended.Attempt, len(ended.Doubts), ended.Doubts[0].Name), "2 1 fatal")
	c.didInOrder("create slow", "create next")
}

func testTheStagesOfAStop(c *crew) {
	signalled := func(worker *job, stages ...string) *job {
		for _, stage := range stages {
			worker.signal(syscall.SIGINT).prints(stage)
			time.Sleep(100 * time.Millisecond) // or the next would pass for an echo
		}
		return worker
	}
	c.commit(slowThenNext)
	worker := c.startWorker("first")
	queued := c.begins(c.queue(api.JobUpdate), "create slow")
	signalled(worker, "Taking no new job", "Stopping the jobs")
	c.openGate()
	worker.wait().exits(0)
	c.equal("the job's status", c.look(queued).Status, api.JobQueued)
	c.tracks("slow")
	worker = c.startWorker("second")
	c.ends(queued, api.JobSucceeded)
	c.didInOrder("create slow", "create next")

	c.closeGate()
	c.commit(slowThenNext + "\n  last: {type: fake:Thing, properties: {name: last, waitFor: GATE}}")
	c.begins(c.queue(api.JobUpdate), "create last")
	signalled(worker, "Taking no new job", "Stopping the jobs", "stopped at once").wait().exits(1)
	c.tracks("slow", "next", "creating last")
}

// The provider names these things, so a repeated create would make a second one.
func TestWorkersAreKilledAtRandom(t *testing.T) {
	if *workerKills == 0 {
		t.Skip("-worker-kills asks for this")
	}
	const things, chains = 30, 2
	database := testenv.StartPostgres(t, "fsync=off").URL()
	service, program := serviceOn(t, "--store", database), "resources:"
	for i := range things {
		after := "none"
		if i >= chains {
			after = fmt.Sprintf("${r%d.id}", i-chains)
		}
		program += fmt.Sprintf("\n  r%d: {type: fake:Thing, properties: {input: '%s', delay: 10ms, tags: {is: r%[1]d}}}", i, after)
	}
	for round := range *workerKills {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			random, c := rand.New(rand.NewPCG(*killSeed, uint64(round))), newCrew(t).on(service, database, fmt.Sprint("round-", round))
			c.commit(program)
			first, queued := c.startWorker("first"), c.queue(api.JobUpdate)
			// A fifth of the kills come while the job is fetched or planned, and some after its last call.
			after, lag := min(max(0, random.IntN(things+14)-8), things), time.Duration(random.IntN(40_000))*time.Microsecond
			if after == 0 {
				lag *= 15
			}
			first.prints("attempt 1").until("the moment", func() bool { return len(c.unseen("create")) >= after })
			time.Sleep(lag)
			first.kill()
			c.startWorker("second")
			ended := c.awaitEnd(queued)
			t.Logf("%s in attempt %d, with %d in doubt; killed %s after call %d", ended.Status, ended.Attempt, len(ended.Doubts), lag, after)
			c.settleAndFinish(ended, things)
		})
	}
}

// settleAndFinish checks that each object is recorded, or named by the job, and that none is made twice.
func (c *crew) settleAndFinish(ended api.Job, things int) {
	untracked := func() map[string]string {
		ids := map[string]string{}
		for _, object := range c.objects() {
			if ids[object.Tags["is"]] != "" {
				c.t.Fatalf("%s was created twice", object.Tags["is"])
			}
			ids[object.Tags["is"]] = object.ID
		}
		for _, record := range c.state().Resources {
			if strings.HasPrefix(record.Type, "fake:") {
				c.equal("the ID of "+record.name(), record.ID, ids[record.name()])
				delete(ids, record.name())
			}
		}
		return ids
	}
	ids, args := untracked(), []string{"recover"}
	for _, doubt := range ended.Doubts {
		if args = append(args, "--drop="+doubt.Name); ids[doubt.Name] != "" {
			args[len(args)-1] = "--adopt=" + doubt.Name + "=" + ids[doubt.Name]
		}
		delete(ids, doubt.Name)
	}
	c.sameItems("the untracked objects", slices.Collect(maps.Keys(ids)))
	if ended.Status == api.JobNeedsRecovery {
		c.run(args...)
		c.deploy()
	} else {
		c.ends(ended, api.JobSucceeded)
	}
	c.equal("the number of untracked objects", len(untracked()), 0)
	c.equal("the number of objects", len(c.objects()), things)
	c.sameItems("the deletes", c.calls("delete"))
}
