package monitor

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// RegisterPackage answers with the package's whole description: plugins and inline programs
// keep a reference for longer than one Server lives.
func (s *service) RegisterPackage(_ context.Context, request *pulumirpc.RegisterPackageRequest) (*pulumirpc.RegisterPackageResponse, error) {
	if request.Extension != nil {
		return nil, s.fail(diag.Diagnostic{}, fmt.Errorf("the package %s is an extension of %s, and Corbel does not support extension packages", request.Extension.Name, request.Name))
	}
	pkg := sdkPackage(request.Version, request.DownloadUrl, request.Checksums)
	pkg.Name = request.Name
	if made := request.Parameterization; made != nil {
		pkg.Plugin.Base, pkg.Plugin.BaseVersion, pkg.Plugin.Parameter = pkg.Name, pkg.Version, base64.StdEncoding.EncodeToString(made.Value)
		pkg.Name, pkg.Version = made.Name, made.Version
	}
	if request.Name == "" || pkg.Name == "" {
		return nil, s.fail(diag.Diagnostic{}, errors.New("a package was registered without a name"))
	}
	ref, err := json.Marshal(pkg)
	return &pulumirpc.RegisterPackageResponse{Ref: string(ref)}, err
}

func sdkPackage(version, downloadURL string, checksums map[string][]byte) program.PackageRef {
	var sums []string
	for platform, sum := range checksums {
		sums = append(sums, platform+"="+hex.EncodeToString(sum))
	}
	slices.Sort(sums)
	return program.PackageRef{Version: version, DownloadURL: downloadURL, Plugin: providers.Plugin{FromSDK: true, Checksums: strings.Join(sums, ",")}}
}

func encodeChecksums(plugin providers.Plugin) map[string][]byte {
	checksums := map[string][]byte{}
	for entry := range strings.SplitSeq(plugin.Checksums, ",") {
		if platform, sum, found := strings.Cut(entry, "="); found {
			checksums[platform], _ = hex.DecodeString(sum)
		}
	}
	return checksums
}

// packaged is any request that picks a package.
type packaged interface {
	GetPackageRef() string
	GetVersion() string
	GetPluginDownloadURL() string
	GetPluginChecksums() map[string][]byte
}

func (s *Server) packageOf(request packaged) (program.PackageRef, error) {
	ref := request.GetPackageRef()
	if ref == "" {
		return sdkPackage(request.GetVersion(), request.GetPluginDownloadURL(), request.GetPluginChecksums()), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	pkg, known := s.packages[ref]
	if !known {
		if json.Unmarshal([]byte(ref), &pkg) != nil || pkg.Name == "" {
			return pkg, errors.New("its package has not been registered")
		}
		s.packages[ref] = pkg
	}
	return pkg, nil
}

// liftProviderOptions takes the inputs that choose a provider's plugin out of its configuration.
func liftProviderOptions(goal *program.Goal) {
	internal := goal.Inputs.Get("__internal")
	goal.Version = cmp.Or(goal.Version, goal.Inputs.Get("version").Text())
	goal.DownloadURL = cmp.Or(goal.DownloadURL, internal.Get("pluginDownloadURL").Text())
	var sums []string
	for _, sum := range internal.Get("pluginChecksums").Fields() {
		sums = append(sums, sum.Key+"="+sum.Value.Text())
	}
	goal.Plugin.Checksums = cmp.Or(goal.Plugin.Checksums, strings.Join(sums, ","))
	if parameter := internal.Get("parameterization"); goal.Plugin.Base == "" && parameter.Kind() == value.KindString {
		goal.Plugin.Base, goal.Plugin.BaseVersion, goal.Plugin.Parameter = internal.Get("name").Text(), internal.Get("version").Text(), parameter.Text()
	}
	goal.Inputs = goal.Inputs.Without("version").Without("__internal")
}
