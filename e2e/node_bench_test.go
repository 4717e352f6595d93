package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// BenchmarkTypeScriptPreview times a one-resource preview. Each is paired with a run of bare Node,
// and "x-node" is the ratio of the two.
func BenchmarkTypeScriptPreview(b *testing.B) {
	u := nodeProject(b, testenv.NodeModules(b), "{}")
	u.write("index.ts", nodePets)
	edits := 0
	edit := func() {
		edits++
		u.write("lib/names.ts", `export const prefix = "pet"; // `+strconv.Itoa(edits))
	}
	edit()
	u.run("up", "--yes")
	for _, state := range []struct {
		name    string
		prepare func()
	}{
		{"warm", func() {}},
		{"edited", edit},
		{"cold", func() {
			if err := os.RemoveAll(filepath.Join(u.home, "cache")); err != nil {
				u.t.Fatal(err)
			}
		}},
	} {
		b.Run(state.name, func(b *testing.B) {
			u.t = b
			var bare time.Duration
			for b.Loop() {
				b.StopTimer()
				state.prepare()
				start := time.Now()
				bareNode(u)
				bare += time.Since(start)
				b.StartTimer()
				u.run("preview", "--expect-no-changes")
			}
			b.ReportMetric(float64(bare.Milliseconds())/float64(b.N), "node-ms/op")
			b.ReportMetric(float64(b.Elapsed())/float64(bare), "x-node")
		})
	}
}

// bareNode loads the packages that the benchmark's program does.
func bareNode(u *user) {
	cmd := exec.Command(testenv.Tool(u.t, "node"), "-e", `require("@pulumi/pulumi"); require("@pulumi/random").RandomPet`)
	cmd.Dir, cmd.Env = u.dir, u.env
	if output, err := cmd.CombinedOutput(); err != nil {
		u.t.Fatalf("%v\n%s", err, output)
	}
}
