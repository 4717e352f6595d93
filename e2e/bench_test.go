package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// The workload is random strings in chains of ten, each with a keeper of 1 KB.
const chainLength = 10

var padding = strings.Repeat("x", 1000)

func yamlWorkload(size int) string {
	var program strings.Builder
	program.WriteString("name: bench\nruntime: yaml\npackages: {random: terraform:hashicorp/random}\nresources:\n")
	for i := range size {
		fmt.Fprintf(&program, "  r%d:\n    type: random:String\n    properties:\n      length: 16\n      keepers:\n        pad: %s\n", i, padding)
		if i%chainLength > 0 {
			fmt.Fprintf(&program, "        prev: ${r%d.result}\n", i-1)
		}
	}
	return program.String()
}

func hclWorkload(size int) string {
	var program strings.Builder
	program.WriteString("terraform {\n required_providers {\n  random = { source = \"registry.terraform.io/hashicorp/random\" }\n }\n}\n")
	for i := range size {
		previous := ""
		if i%chainLength > 0 {
			previous = fmt.Sprintf(", prev = random_string.r%d.result", i-1)
		}
		fmt.Fprintf(&program, "resource \"random_string\" \"r%d\" {\n length = 16\n keepers = { pad = %q%s }\n}\n", i, padding, previous)
	}
	return program.String()
}

func timed(b *testing.B, cmd *exec.Cmd) float64 {
	b.Helper()
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, out[max(0, len(out)-2000):])
	}
	return time.Since(began).Seconds()
}

func createWithCorbel(b *testing.B, mirror string, size int, flags ...string) float64 {
	u := newUser(b, "CORBEL_PLUGIN_PATH="+mirror)
	u.write("Pulumi.yaml", yamlWorkload(size))
	u.run("stack", "init", "dev")
	u.run("install")
	return timed(b, u.command(append([]string{"up", "--yes"}, flags...)...))
}

func createWithTofu(b *testing.B, mirror string, size int) float64 {
	u, tofu := newUser(b), testenv.Tool(b, "tofu")
	u.write("main.tf", hclWorkload(size))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(tofu, args...)
		cmd.Dir, cmd.Env = u.dir, u.env
		return cmd
	}
	timed(b, command("init", "-plugin-dir="+mirror))
	return timed(b, command("apply", "-auto-approve", "-refresh=false"))
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// BenchmarkCreate times whole processes, in turn, on one provider binary.
func BenchmarkCreate(b *testing.B) {
	mirror := testenv.Mirror(b, "random")
	var direct, previewed, tofu []float64
	for b.Loop() {
		direct = append(direct, createWithCorbel(b, mirror, 1000, "--skip-preview"))
		tofu = append(tofu, createWithTofu(b, mirror, 1000))
		previewed = append(previewed, createWithCorbel(b, mirror, 1000))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(direct), "corbel-s")
	b.ReportMetric(median(previewed), "corbel-with-preview-s")
	b.ReportMetric(median(tofu), "tofu-s")
}

// BenchmarkGrowth shows whether a resource costs more in a larger stack.
func BenchmarkGrowth(b *testing.B) {
	mirror := testenv.Mirror(b, "random")
	for _, size := range []int{1000, 4000, 16000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var samples []float64
			for b.Loop() {
				samples = append(samples, createWithCorbel(b, mirror, size, "--skip-preview"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(samples)*1000/float64(size), "ms/resource")
		})
	}
}
