package python_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/corbel-iac/corbel/internal/codegen/codegentest"
	"github.com/corbel-iac/corbel/internal/codegen/python"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestHostileSDKTypeChecksAndRoundTrips(t *testing.T) {
	venv, dir := testenv.MypyEnv(t), t.TempDir()
	codegentest.WriteHostileSDK(t, python.Generate, filepath.Join(dir, "hostile"))
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	names, _ := json.Marshal(codegentest.OddNames)
	for _, args := range [][]string{{"program.py", string(names)}, {"-m", "mypy", "--strict", "."}} {
		cmd := exec.Command(filepath.Join(venv, "bin", "python"), args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", args[0], err, out)
		}
	}
}
