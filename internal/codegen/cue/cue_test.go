package cue

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestDefinitionsCheckPrograms(t *testing.T) {
	cue, dir := testenv.Tool(t, "cue"), t.TempDir()
	pkg, err := codegen.Describe(codegentest.Hostile(), providers.Implementation{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	output := codegen.Output{Dir: dir, Package: pkg.Name, Language: "cue"}
	if output.Files, err = Generate(pkg); err != nil {
		t.Fatal(err)
	}
	if err := output.Write(); err != nil {
		t.Fatal(err)
	}
	for program, complaint := range codegentest.Programs() {
		if err := os.WriteFile(filepath.Join(dir, "main.cue"), []byte("package hostile\n#Program & "+program), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), cue, "export")
		cmd.Dir = dir
		if said, err := cmd.CombinedOutput(); (err == nil) != (complaint == "") || !strings.Contains(string(said), complaint) {
			t.Errorf("%s: got %v, want the complaint %q\n%s", program, err, complaint, said)
		}
	}
}
