package tfstate

import (
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// LockName is the name of the file in which Terraform pins providers.
const LockName = ".terraform.lock.hcl"

var (
	lockedProvider = lazily(`^\s*provider\s+"(` + sourcePattern + `)"\s*\{`)
	lockedVersion  = lazily(`^\s*version\s*=\s*"([\w.+-]+)"`)
)

// ParseLock gives the version of each provider in a lock file, by Provider.Source.
func ParseLock(name string, data []byte) (map[string]string, error) {
	text, err := yamldoc.DecodeText(data)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: name}, "%v", err)
	}
	versions := map[string]string{}
	source, opened := "", 0
	for i, line := range strings.Split(string(yamldoc.UnixLines(text)), "\n") {
		if match := lockedProvider().FindStringSubmatch(line); match != nil && source != "" {
			break
		} else if match != nil {
			source, opened = shortSource(match[1]), i+1
		} else if match := lockedVersion().FindStringSubmatch(line); match != nil && source != "" {
			versions[source], source = match[1], ""
		} else if match != nil {
			return nil, diag.Errorf(diag.Pos{File: name, Line: i + 1}, "this version belongs to no provider")
		}
	}
	if source != "" {
		return nil, diag.Errorf(diag.Pos{File: name, Line: opened}, "the provider %s has no version", source)
	}
	return versions, nil
}
