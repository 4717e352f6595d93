package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// condaPackage names the conda-forge package that holds a program.
func condaPackage(program string) string {
	switch program {
	case "tofu":
		return "opentofu"
	case "moto_server":
		return "moto"
	case "weed":
		return "seaweedfs"
	case "python3":
		return "python"
	case "java":
		return "openjdk"
	case "mvn":
		return "maven"
	case "cargo", "rustc":
		return "rust"
	}
	return program
}

func condaInstall(prefix, pkg string) error {
	verb := "install"
	if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err != nil {
		verb = "create"
		// An empty folder is refused as a new prefix. Remove fails on any other.
		_ = os.Remove(prefix)
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if installer, err := exec.LookPath(name); err == nil {
			return run(installer, verb, "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", pkg)
		}
	}
	return errors.New("none of micromamba, mamba and conda is on PATH to install it")
}

func aptInstall(pkg string) error {
	if os.Geteuid() != 0 {
		return errors.New("installing it with apt-get takes root")
	}
	if err := run("apt-get", "update", "-q"); err != nil {
		return err
	}
	return run("apt-get", "install", "-y", "-q", "--no-install-recommends", pkg)
}

func run(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
