package cli

import (
	"crypto/rand"
	"debug/buildinfo"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/diag"
)

const mainPackage = "github.com/corbel-iac/corbel/cmd/corbel"

// isNamed reports whether path is the program name, on any system.
func isNamed(path, name string) bool {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe") == name
}

func pulumiIn(dir string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(dir, "pulumi.exe")
	}
	return filepath.Join(dir, "pulumi")
}

func (a *app) linkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "link-pulumi FOLDER", Short: "Let Pulumi's Automation API libraries drive Corbel",
		Long: `Put a link named pulumi, to this program, in a folder. Pulumi's Automation API libraries
use it when that folder comes first on PATH. A file that is not such a link is never replaced.`,
		Example: `  corbel link-pulumi ~/.corbel/bin
  PATH=~/.corbel/bin:$PATH node deploy.js`,
		Args: arity(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "" {
				return usagef("the folder's name is empty")
			}
			link, err := filepath.Abs(pulumiIn(a.path(args[0])))
			if err == nil {
				err = linkSelf(link)
			}
			if err != nil {
				return err
			}
			a.say("%s now runs Corbel. It sees the stacks in Corbel's store, and none that Pulumi keeps.", link)
			a.checkPath(link)
			return nil
		},
	}
}

func linkSelf(link string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o777); err != nil {
		return err
	}
	found, err := os.Lstat(link)
	exists := !errors.Is(err, fs.ErrNotExist)
	switch {
	case exists && err != nil:
		return err
	case exists && !isOwnLink(link, found):
		return diag.Errorf(diag.Pos{}, "%s exists, and is not a link to Corbel", link).WithHint("It was left alone. Name another folder.")
	case sameFile(link, self):
		return nil
	case runtime.GOOS == "windows": // where links need a privilege
		program, err := os.ReadFile(self)
		if err == nil && exists {
			err = os.Remove(link) // or a link would be written through
		}
		if err != nil {
			return err
		}
		return atomicfile.Write(link, program, 0o755)
	case !exists:
		return os.Symlink(self, link)
	}
	next := link + "." + rand.Text()
	if err := os.Symlink(self, next); err != nil {
		return err
	}
	return os.Rename(next, link)
}

// isOwnLink also knows the link of a Corbel that has since been moved or removed.
func isOwnLink(link string, found fs.FileInfo) bool {
	if found.Mode()&fs.ModeSymlink == 0 {
		return runtime.GOOS == "windows" && isCorbel(link)
	}
	target, _ := os.Readlink(link) // an unreadable link is not ours
	_, err := os.Stat(link)
	return isCorbel(link) || (errors.Is(err, fs.ErrNotExist) && isNamed(target, "corbel"))
}

func isCorbel(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	built, err := buildinfo.ReadFile(path)
	return err == nil && built.Path == mainPackage
}

func sameFile(first, second string) bool {
	one, firstErr := os.Stat(first)
	other, secondErr := os.Stat(second)
	return firstErr == nil && secondErr == nil && os.SameFile(one, other)
}

// checkPath says what a search of PATH for pulumi finds, if that is not Corbel.
func (a *app) checkPath(link string) {
	advice := "Put " + filepath.Dir(link) + " first on PATH."
	for _, dir := range filepath.SplitList(a.getenv("PATH")) {
		candidate := pulumiIn(within(a.dir, dir))
		info, err := os.Stat(candidate)
		if err != nil || info.IsDir() || (runtime.GOOS != "windows" && info.Mode()&0o111 == 0) {
			continue
		}
		if !sameFile(candidate, link) {
			a.display.report(diag.Warningf(diag.Pos{}, "%s comes earlier on PATH, and the libraries run that instead", candidate).WithHint("%s", advice))
		}
		return
	}
	a.say("%s", advice)
}
