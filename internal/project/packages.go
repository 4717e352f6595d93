package project

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// The kinds of implementation that a package can have.
const (
	SchemeTerraform = "terraform"
	SchemePulumi    = "pulumi"
	SchemeOpenAPI   = "openapi"
	SchemePath      = "path"
)

// Bridge is the Pulumi plugin that wraps any Terraform provider.
const Bridge = "terraform-provider"

// Package is one entry of `packages`.
type Package struct {
	// Name is what the package's types start with.
	Name   string
	Scheme string
	// Address is as written: [HOST/]NAMESPACE/TYPE for Terraform; a plugin's name, registry
	// name or repository for Pulumi; a specification's URL; or a path, relative to the project's folder.
	Address string
	// Overlay is the path of a file that corrects an OpenAPI package. It may be empty.
	Overlay string
	// Version is as written, and may be empty.
	Version string
	// Bridged is true if the package was declared through Pulumi's terraform-provider.
	Bridged bool
	// Includes and Excludes choose among a bridged package's types, by their Terraform names.
	Includes, Excludes []string
	// Parameters, DownloadURL and Checksums are a Pulumi plugin's. Checksums holds OS-ARCH=HEX
	// for each platform's archive, sorted and joined by commas.
	Parameters             []string
	DownloadURL, Checksums string
	Pos                    diag.Pos
}

// IsLocal reports whether Address is a path.
func (p Package) IsLocal() bool { return isPath(p.Address) }

func isPath(address string) bool {
	return strings.HasPrefix(address, ".") || strings.HasPrefix(address, "/") || filepath.IsAbs(address)
}

func (r *reader) packages(node *yamldoc.Node) map[string]Package {
	packages := map[string]Package{}
	if !r.Is(node, yamldoc.Map, "packages") {
		return packages
	}
	for _, field := range node.Fields {
		pkg, err := r.readPackage(field)
		if first, taken := packages[pkg.Name]; err == nil && taken {
			err = fmt.Errorf("the name %q is already declared at %s", pkg.Name, first.Pos)
		}
		if err != nil {
			r.Report(diag.Errorf(field.KeyPos, "package %q: %v", field.Key, err))
			continue
		}
		packages[pkg.Name] = pkg
	}
	return packages
}

func (r *reader) readPackage(field yamldoc.Field) (Package, error) {
	pkg := Package{Name: field.Key, Pos: field.KeyPos}
	spec, source := field.Value, field.Value
	if spec.Kind == yamldoc.Map {
		r.IsMapOf(spec, "a package", "source", "version", "parameters", "checksums", "pluginDownloadURL", "extensions", "overlay")
		source = spec.Get("source")
	}
	if !source.IsScalar() {
		return pkg, errors.New("it needs a source, such as terraform:hashicorp/tls@4.3.0")
	}
	if err := pkg.setSource(source.Text); err != nil {
		return pkg, err
	}
	if version := r.Text(spec.Get("version"), "version"); version != "" {
		if pkg.Version != "" {
			return pkg, errors.New("it has a version both in source and in version; keep one")
		}
		pkg.Version = version
	}
	unsupported := []string{"extensions", "checksums", "pluginDownloadURL", "parameters"}
	switch {
	case pkg.Scheme == SchemePulumi && pkg.Address == Bridge:
		// The other keys say where to get the bridge itself, which Corbel does not need.
		unsupported = unsupported[:1]
		if err := pkg.setBridged(r.texts(spec.Get("parameters"), "parameters")); err != nil {
			return pkg, err
		}
	case pkg.Scheme == SchemePath, pkg.Scheme == SchemePulumi && pkg.IsLocal():
		unsupported = unsupported[:3]
		pkg.Scheme, pkg.Parameters = SchemePath, r.texts(spec.Get("parameters"), "parameters")
	case pkg.Scheme == SchemePulumi:
		unsupported = unsupported[:1]
		pkg.Parameters = r.texts(spec.Get("parameters"), "parameters")
		pkg.DownloadURL, pkg.Checksums = r.Text(spec.Get("pluginDownloadURL"), "pluginDownloadURL"), r.checksums(spec.Get("checksums"))
	}
	if pkg.Scheme == SchemeOpenAPI {
		pkg.Overlay = r.Text(spec.Get("overlay"), "overlay")
	} else {
		unsupported = append(unsupported, "overlay")
	}
	for _, option := range spec.Fields {
		if slices.Contains(unsupported, option.Key) && !option.Value.IsNull() {
			r.Report(diag.Errorf(option.KeyPos, "package %q: `%s` is not supported for this source", field.Key, option.Key))
		}
	}
	return pkg, pkg.check()
}

func (r *reader) texts(node *yamldoc.Node, what string) []string {
	if !r.Is(node, yamldoc.List, what) {
		return nil
	}
	texts := make([]string, len(node.Items))
	for i, item := range node.Items {
		texts[i] = r.Text(item, "each of "+what)
	}
	return texts
}

func (r *reader) checksums(node *yamldoc.Node) string {
	if !r.Is(node, yamldoc.Map, "checksums") {
		return ""
	}
	var entries []string
	for _, field := range node.Fields {
		sum := checksumOf(field.Value)
		if len(sum) != sha256.Size {
			r.Report(diag.Errorf(field.KeyPos, "the checksum for %q is not a SHA-256 in hexadecimal, in base64 or as a list of bytes", field.Key))
		}
		entries = append(entries, field.Key+"="+hex.EncodeToString(sum))
	}
	slices.Sort(entries)
	return strings.Join(entries, ",")
}

// checksumOf takes hexadecimal, and the two forms that Pulumi writes.
func checksumOf(node *yamldoc.Node) (sum []byte) {
	if node.Kind == yamldoc.List {
		for _, item := range node.Items {
			number, err := strconv.ParseUint(item.Text, 10, 8)
			if err != nil {
				return nil
			}
			sum = append(sum, byte(number))
		}
		return sum
	}
	sum, err := hex.DecodeString(node.Text)
	if err != nil {
		sum, err = base64.StdEncoding.DecodeString(node.Text)
	}
	if err != nil {
		return nil
	}
	return sum
}

// setSource reads [SCHEME:]ADDRESS[@VERSION].
func (p *Package) setSource(source string) error {
	schemes := []string{SchemeTerraform, SchemePulumi, SchemeOpenAPI}
	scheme, rest, hasScheme := strings.Cut(source, ":")
	switch {
	case isPath(source):
		p.Scheme, p.Address = SchemePath, source
	case hasScheme && slices.Contains(schemes, scheme):
		p.Scheme, p.Address = scheme, rest
	case hasScheme && !strings.HasPrefix(rest, "//") && !strings.ContainsAny(scheme, "./@"):
		return fmt.Errorf("unknown scheme %q; the schemes are terraform, pulumi and openapi", scheme)
	default:
		p.Scheme, p.Address = SchemePulumi, source
	}
	// In a path or a URL, or before a host, an @ marks no version.
	if at := strings.LastIndex(p.Address, "@"); at >= 0 && !p.IsLocal() && p.Scheme != SchemeOpenAPI && !strings.Contains(p.Address[at:], "/") {
		if p.Address, p.Version = p.Address[:at], p.Address[at+1:]; p.Version == "" {
			return errors.New("the version after @ is missing")
		}
	}
	return nil
}

// setBridged reads the bridge's parameters: ADDRESS [VERSION], and flags that each take a value.
func (p *Package) setBridged(parameters []string) error {
	var words []string
	for i := 0; i < len(parameters); i++ {
		flag, argument, joined := strings.Cut(parameters[i], "=")
		if !strings.HasPrefix(flag, "--") {
			words = append(words, parameters[i])
			continue
		}
		if !joined && i+1 < len(parameters) {
			i++
			argument = parameters[i]
		}
		switch flag {
		case "--provider-name":
			p.Name = argument
		case "--include":
			p.Includes = append(p.Includes, strings.Split(argument, ",")...)
		case "--exclude":
			p.Excludes = append(p.Excludes, strings.Split(argument, ",")...)
		default:
			return fmt.Errorf("the parameter %q is not supported; remove it", flag)
		}
		if argument == "" {
			return fmt.Errorf("%s needs a name after it", flag)
		}
	}
	if len(words) == 0 || len(words) > 2 {
		return errors.New(Bridge + " needs parameters such as [hashicorp/tls, 4.3.0]")
	}
	p.Scheme, p.Bridged, p.Address, p.Version = SchemeTerraform, true, words[0], strings.Join(words[1:], "")
	return nil
}

func (p *Package) check() error {
	if err := validName("package", p.Name); err != nil {
		return err
	}
	switch {
	case p.Name == "pulumi":
		return errors.New("the name is reserved")
	case p.Address == "":
		return errors.New("its source has no address")
	case p.Scheme == SchemeOpenAPI:
		return p.checkSpecification()
	case p.IsLocal() && p.Version != "":
		return errors.New("a path takes no version")
	case p.Scheme == SchemeTerraform && !p.IsLocal() && !isProviderAddress(p.Address):
		return fmt.Errorf("%q is not a provider address such as hashicorp/tls, or a path that starts with ./", p.Address)
	}
	return nil
}

// isProviderAddress accepts [[HOST/]NAMESPACE/]TYPE.
func isProviderAddress(address string) bool {
	parts := strings.Split(address, "/")
	if len(parts) == 3 {
		parts[0] = strings.Replace(parts[0], ":", "-", 1) // A host may have a port.
	}
	return len(parts) <= 3 && !slices.ContainsFunc(parts, func(part string) bool { return validName("", part) != nil })
}
