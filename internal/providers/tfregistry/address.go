// Package tfregistry speaks the Terraform provider registry protocol: it names providers,
// chooses among their versions, and downloads and authenticates their archives.
package tfregistry

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
)

// The two public registries. They are taken to hold the same providers under the same names.
const (
	OpenTofuHost  = "registry.opentofu.org"
	TerraformHost = "registry.terraform.io"
)

// Platform is the OS_ARCH that this build runs providers for.
const Platform = runtime.GOOS + "_" + runtime.GOARCH

// Address names a provider, in lower case. Host is empty if none was written.
type Address struct {
	Host, Namespace, Type string
}

// ParseAddress reads [[HOST/]NAMESPACE/]TYPE. As in Terraform, the namespace defaults to
// hashicorp. The parts are safe in paths and URLs.
func ParseAddress(text string) (Address, error) {
	parts := strings.Split(strings.ToLower(text), "/")
	if len(parts) == 1 {
		parts = []string{"hashicorp", parts[0]}
	}
	var address Address
	if len(parts) == 3 && regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*(:[0-9]+)?$`).MatchString(parts[0]) {
		address.Host, parts = strings.TrimSuffix(parts[0], ":443"), parts[1:]
	}
	if len(parts) != 2 || !isName(parts[0]) || !isName(parts[1]) {
		return Address{}, fmt.Errorf("%q is not a provider address, which is NAMESPACE/TYPE or HOST/NAMESPACE/TYPE, such as hashicorp/tls", text)
	}
	address.Namespace, address.Type = parts[0], parts[1]
	return address, nil
}

func isName(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

// Public says whether the provider belongs to the public registries.
func (a Address) Public() bool {
	return a.Host == "" || a.Host == OpenTofuHost || a.Host == TerraformHost
}

// String is the provider's identity, which leaves out a public host.
func (a Address) String() string {
	if a.Public() {
		return a.Namespace + "/" + a.Type
	}
	return a.Host + "/" + a.Namespace + "/" + a.Type
}

// FilePrefix starts the names of the provider's archives and of its executable.
func (a Address) FilePrefix() string { return "terraform-provider-" + a.Type }
