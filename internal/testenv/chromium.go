package testenv

import (
	"os"
	"os/exec"
)

// Chromium returns the path of the browser that CORBEL_TEST_CHROMIUM names, or of one on PATH.
// With neither, root gets Debian's package.
func Chromium(t T) string {
	t.Helper()
	skipIfShort(t, "Chromium")
	if named := os.Getenv("CORBEL_TEST_CHROMIUM"); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			t.Fatalf("CORBEL_TEST_CHROMIUM: %v", err)
		}
		return path
	}
	var path string
	provide(t, toolsPrefix(t), "Chromium (set CORBEL_TEST_CHROMIUM)", func() bool {
		for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
			if found, err := exec.LookPath(name); err == nil {
				path = found
				return true
			}
		}
		return false
	}, func() error { return aptInstall("chromium") })
	return path
}
