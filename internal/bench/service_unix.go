//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func (t *trial) startService(store string) *testenv.Service {
	return testenv.StartService(t, t.corbel, []string{"HOME=" + t.TempDir()}, "--store", store)
}

func (t *trial) callService(service *testenv.Service, method, path string, body, answer any) {
	c, err := client.New(strings.Replace(service.URL, "://", "://"+service.Admin+"@", 1), nil)
	t.check(err)
	defer c.Close()
	t.check(c.Call(t.ctx, client.Request{Method: method, Path: path, Body: body}, answer))
}

func (t *trial) await(what string, happened func() bool) {
	for deadline := time.Now().Add(10 * time.Minute); !happened(); time.Sleep(50 * time.Millisecond) {
		if t.ctx.Err() != nil || time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// serviceCase sets updates through the service against those made directly on the same kind of
// database. The built-in provider takes next to no time, so nothing hides the difference.
func serviceCase(t *trial) {
	database := testenv.StartPostgres(t, "fsync=on").URL()
	var contenders []*contender
	for _, side := range []struct {
		name string
		env  []string
	}{
		{corbelName, nil},
		{servedName, t.startService("file://" + t.TempDir()).Env()},
		{postgresName, []string{"CORBEL_BACKEND_URL=" + database + "&schema=direct"}},
		{servedPostgresName, t.startService(database).Env()},
	} {
		w := builtinWorkload(t.size)
		w.env = append(w.env, side.env...)
		s := t.corbelStack(fmt.Sprint("side", len(contenders)), w)
		s.dialect.initialize = initializeCorbel("--secrets-provider=keyfile")
		contenders = append(contenders, &contender{name: side.name, measure: func(op string) sample {
			if op == opCreate && s.deployed { // a store on a server outlasts the stack's folder
				s.run("stack rm --yes --force")
			}
			return s.measure(op)
		}})
	}
	t.race([]string{opCreate, opChange}, contenders...)
}

// namedStack is a project of its own on the service, whose resources are given as YAML.
func (t *trial) namedStack(name, resources string, service *testenv.Service) *stack {
	s := t.corbelStack(name, workload{env: append(service.Env(), builtinOnly, "CORBEL_KEY_FILE="+filepath.Join(t.dir, "key"))})
	s.writeFiles(map[string]string{"Pulumi.yaml": "name: " + name + "\nruntime: yaml\nresources:\n" + resources})
	s.run("stack init dev --secrets-provider=keyfile")
	return s
}

func (s *stack) start(args ...string) *exec.Cmd {
	log, err := os.CreateTemp(s.root, "log")
	s.t.check(err)
	s.t.Cleanup(func() { _ = log.Close() })
	cmd := exec.CommandContext(s.t.ctx, s.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.path("project"), s.environment(), log, log
	s.t.check(cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd
}

// crowdCase has t.size processes update a stack each, through one server. Each waits in its first
// create until all hold their leases. The time is from then until the last has ended.
func crowdCase(t *trial) {
	service, arrived, gatePath := t.startService(testenv.StartPostgres(t, "fsync=on").URL()), t.TempDir(), filepath.Join(t.TempDir(), "gate")
	t.check(syscall.Mkfifo(gatePath, 0o600))
	gate, err := os.OpenFile(gatePath, os.O_RDWR, 0)
	t.check(err)
	defer gate.Close()
	resources := fmt.Sprintf("  gate: {type: 'command:local:Command', properties: {create: %q}}\n", fmt.Sprintf("mktemp '%s/XXXXXX'; read line < '%s'", arrived, gatePath))
	for i, needs := range chains(crowdResources, chainLength) {
		after := "gate.stdout"
		if needs != nil {
			after = fmt.Sprintf("r%d.result", needs[0])
		}
		resources += fmt.Sprintf("  r%d: {type: random:RandomString, properties: {length: 16, keepers: {pad: %s, after: '${%s}'}}}\n", i, strings.Repeat("x", padLength), after)
	}
	stacks, running := make([]*stack, t.size), make([]*exec.Cmd, t.size)
	for i := range stacks {
		stacks[i] = t.namedStack(fmt.Sprint("crowd", i), resources, service)
	}
	for i, s := range stacks {
		running[i] = s.start("up", "--yes", "--skip-preview")
	}
	t.await("every update to begin", func() bool {
		names, _ := os.ReadDir(arrived)
		return len(names) == t.size
	})
	began := time.Now()
	_, err = gate.WriteString(strings.Repeat("\n", t.size))
	t.check(err)
	for _, cmd := range running {
		failure := cmd.Wait()
		output, err := os.ReadFile(cmd.Stdout.(*os.File).Name())
		if t.check(err); failure != nil || strings.Contains(string(output), "warning") {
			t.reject(sample{commandLine: cmd.String(), output: string(output)}, cmp.Or(failure, errors.New("it warned")))
		}
	}
	result := sample{wall: time.Since(began), childrenMB: peakMB(strconv.Itoa(service.PID))}
	for _, s := range stacks { // a lost entry would show as a change, a doubt or a gap in the journal
		preview := s.run("preview --expect-no-changes")
		if err := s.dialect.verify(opPreview, crowdResources+1, preview.output); err != nil {
			t.reject(preview, err)
		}
	}
	t.await("a notice of each update", func() bool { return t.countNotices(service, api.UpdateSucceeded) == t.size })
	if printed := service.Printed(); strings.Contains(printed, "level=") {
		t.Fatalf("the service logged problems:\n%s", printed)
	}
	t.record(opCreate, corbelName, result)
}

func (t *trial) countNotices(service *testenv.Service, kind string) (count int) {
	for after := int64(0); ; {
		var page api.Notices
		if t.callService(service, http.MethodGet, fmt.Sprint("/notices?after=", after), nil, &page); len(page.Notices) == 0 {
			return count
		}
		after, count = page.Next, count+len(slices.DeleteFunc(page.Notices, func(notice api.Notice) bool { return notice.Type != kind }))
	}
}

// workersCase has workers with one slot each deploy t.size stacks from git, on a provider that takes its time.
func workersCase(t *trial) {
	database := testenv.StartPostgres(t, "fsync=on").URL()
	service, repository := t.startService(database), filepath.Join(t.dir, "repository")
	slow := fmt.Sprintf("type: 'command:local:Command', properties: {create: sleep %g}", (10 * t.callTime).Seconds())
	resources := fmt.Sprintf("  a: {%s}\n  b: {%[1]s, options: {dependsOn: ['${a}']}}\n", slow)
	stacks := make([]*stack, t.size)
	for i := range stacks {
		name := fmt.Sprint("fleet", i)
		stacks[i] = t.namedStack(name, resources, service)
		t.check(os.CopyFS(filepath.Join(repository, name), os.DirFS(stacks[i].path("project"))))
		stacks[i].run("stack source set", repository, "--dir", name)
	}
	for _, command := range []string{"init -q", "add .", "-c user.name=bench -c user.email=bench@example.com commit -q -m fleet"} {
		t.execute(repository, stacks[0].env, "git", strings.Fields(command)...)
	}
	config, err := json.Marshal(map[string]any{"version": 1, "service": service.URL, "workDir": t.TempDir(), "stacks": map[string]any{"*/*": map[string]any{
		"repositories": []string{repository}, "env": map[string]string{"CORBEL_KEY_FILE": filepath.Join(t.dir, "key")},
	}}})
	t.check(err)
	t.write(filepath.Join(t.dir, "worker.yaml"), string(config))
	withWorkers := func(name string, count int) *contender {
		return &contender{name: name, measure: func(string) sample {
			for _, s := range stacks {
				s.run("destroy --yes --skip-preview")
			}
			for range count {
				worker := stacks[0].start("worker", "--store", database, "--config", filepath.Join(t.dir, "worker.yaml"), "--slots", "1")
				defer func() {
					t.check(worker.Process.Signal(syscall.SIGTERM))
					t.check(worker.Wait())
				}()
			}
			return t.deployFleet(service)
		}}
	}
	t.race([]string{opCreate}, withWorkers(corbelName, 4), withWorkers(oneWorkerName, 1))
}

func (t *trial) deployFleet(service *testenv.Service) sample {
	var stacks []api.Stack
	t.callService(service, http.MethodGet, "/stacks", nil, &stacks)
	began, jobs := time.Now(), make([]api.Job, len(stacks))
	for i, stack := range stacks {
		t.callService(service, http.MethodPost, "/stacks/"+stack.ID+"/jobs", api.NewJob{Kind: api.JobUpdate}, &jobs[i])
	}
	for _, job := range jobs {
		t.await("a job", func() bool {
			t.callService(service, http.MethodGet, "/jobs/"+job.ID, nil, &job)
			return !job.Ended.IsZero()
		})
		if job.Status != api.JobSucceeded || job.Changes["create"] < 2 {
			t.Fatalf("a job ended as %s, with the changes %v: %s", job.Status, job.Changes, job.Problem)
		}
	}
	return sample{wall: time.Since(began)}
}
