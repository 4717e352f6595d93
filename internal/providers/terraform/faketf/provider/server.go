package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"os"
	"strings"
	"sync/atomic"

	v6 "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

type server struct {
	v6.ProviderServer // what the host never calls
	second            bool
	kinds             map[string]*kind
	ready             atomic.Bool
	world             world
}

var (
	configSchema = &v6.Schema{Block: block(optional("dir", tftypes.String), optional("regions", tftypes.List{ElementType: tftypes.String}),
		&v6.SchemaAttribute{Name: "api_key", Type: tftypes.String, Optional: true, Sensitive: true})}
	lookupSchema = &v6.Schema{Block: block(&v6.SchemaAttribute{Name: "name", Type: tftypes.String, Required: true},
		computed("id", tftypes.String), computed("input", tftypes.String), computed("tags", textMap))}
)

func failure(err error) []*v6.Diagnostic {
	if err == nil {
		return nil
	}
	return []*v6.Diagnostic{{Severity: v6.DiagnosticSeverityError, Summary: err.Error()}}
}

func (s *server) GetProviderSchema(context.Context, *v6.GetProviderSchemaRequest) (*v6.GetProviderSchemaResponse, error) {
	s.ready.Store(true)
	resources := map[string]*v6.Schema{}
	for name, k := range s.kinds {
		resources[name] = k.schema
	}
	return &v6.GetProviderSchemaResponse{
		ServerCapabilities: &v6.ServerCapabilities{
			GetProviderSchemaOptional: os.Getenv("FAKETF_NEEDS_SCHEMA") == "", MoveResourceState: true, PlanDestroy: s.second,
		},
		Provider: configSchema, ResourceSchemas: resources, DataSourceSchemas: map[string]*v6.Schema{"fake_thing": lookupSchema},
		Functions: map[string]*v6.Function{"join": {
			Parameters:        []*v6.FunctionParameter{{Name: "separator", Type: tftypes.String}},
			VariadicParameter: &v6.FunctionParameter{Name: "parts", Type: tftypes.String},
			Return:            &v6.FunctionReturn{Type: tftypes.String},
		}},
	}, nil
}

// identityKey is the one attribute of a meter's identity, which the second version renames.
func (s *server) identityKey() (key string, version int64) {
	if s.second {
		return "key", 1
	}
	return "name", 0
}

func (s *server) identity(k *kind, name string) *v6.ResourceIdentityData {
	if k.name != "meter" {
		return nil
	}
	key, _ := s.identityKey()
	return &v6.ResourceIdentityData{IdentityData: encode(&v6.Schema{Block: block(optional(key, tftypes.String))}, object{key: text(name)})}
}

func (s *server) GetResourceIdentitySchemas(context.Context, *v6.GetResourceIdentitySchemasRequest) (*v6.GetResourceIdentitySchemasResponse, error) {
	key, version := s.identityKey()
	return &v6.GetResourceIdentitySchemasResponse{IdentitySchemas: map[string]*v6.ResourceIdentitySchema{"fake_meter": {
		Version: version, IdentityAttributes: []*v6.ResourceIdentitySchemaAttribute{{Name: key, Type: tftypes.String, RequiredForImport: true}},
	}}}, nil
}

func (s *server) UpgradeResourceIdentity(_ context.Context, r *v6.UpgradeResourceIdentityRequest) (*v6.UpgradeResourceIdentityResponse, error) {
	old, err := r.RawIdentity.Unmarshal(tftypes.Object{AttributeTypes: map[string]tftypes.Type{"name": tftypes.String}})
	if err != nil {
		return nil, err
	}
	return &v6.UpgradeResourceIdentityResponse{UpgradedIdentity: s.identity(s.kinds[r.TypeName], objectOf(old).text("name"))}, nil
}

func (s *server) ValidateProviderConfig(context.Context, *v6.ValidateProviderConfigRequest) (*v6.ValidateProviderConfigResponse, error) {
	return &v6.ValidateProviderConfigResponse{}, nil
}

func (s *server) ConfigureProvider(_ context.Context, r *v6.ConfigureProviderRequest) (*v6.ConfigureProviderResponse, error) {
	config := decode(configSchema, r.Config)
	var err error
	switch s.world = world(cmp.Or(config.text("dir"), os.Getenv("FAKETF_DIR"))); {
	case !s.ready.Load():
		err = errors.New("nobody has asked for the schema")
	case s.world != "":
		err = os.MkdirAll(string(s.world), 0o700)
	case config["dir"].IsKnown():
		err = errors.New("set dir, or FAKETF_DIR")
	}
	fmt.Println("fake is configured")
	return &v6.ConfigureProviderResponse{Diagnostics: failure(err)}, nil
}

func (s *server) ValidateResourceConfig(_ context.Context, r *v6.ValidateResourceConfigRequest) (*v6.ValidateResourceConfigResponse, error) {
	reply := &v6.ValidateResourceConfigResponse{}
	config := decode(s.kinds[r.TypeName].schema, r.Config)
	refuse := func(attribute, why string) {
		reply.Diagnostics = append(reply.Diagnostics, &v6.Diagnostic{
			Severity: v6.DiagnosticSeverityError, Summary: "Invalid value", Detail: why, Attribute: tftypes.NewAttributePath().WithAttributeName(attribute),
		})
	}
	var size big.Float
	if v, found := config["size"]; found && v.As(&size) == nil && size.Sign() < 0 {
		refuse("size", "it must not be negative")
	}
	if config.text("password_wo") != "" && (r.ClientCapabilities == nil || !r.ClientCapabilities.WriteOnlyAttributesAllowed) {
		refuse("password_wo", "the host does not allow write-only attributes")
	}
	return reply, nil
}

func (s *server) ValidateDataResourceConfig(context.Context, *v6.ValidateDataResourceConfigRequest) (*v6.ValidateDataResourceConfigResponse, error) {
	return &v6.ValidateDataResourceConfigResponse{}, nil
}

func (s *server) ReadDataSource(_ context.Context, r *v6.ReadDataSourceRequest) (*v6.ReadDataSourceResponse, error) {
	name := decode(lookupSchema, r.Config).text("name")
	found := s.world.load(s.kinds["fake_thing"], name)
	if found == nil {
		return &v6.ReadDataSourceResponse{Diagnostics: failure(fmt.Errorf("there is no thing %q", name))}, nil
	}
	return &v6.ReadDataSourceResponse{State: encode(lookupSchema, found)}, nil
}

func (s *server) CallFunction(_ context.Context, r *v6.CallFunctionRequest) (*v6.CallFunctionResponse, error) {
	arguments := make([]string, len(r.Arguments))
	for i, argument := range r.Arguments {
		v, err := argument.Unmarshal(tftypes.String)
		check(errors.Join(err, v.As(&arguments[i])))
	}
	if arguments[0] == "" {
		return &v6.CallFunctionResponse{Error: &v6.FunctionError{Text: "it must not be empty", FunctionArgument: new(int64)}}, nil
	}
	result, err := v6.NewDynamicValue(tftypes.String, text(strings.Join(arguments[1:], arguments[0])))
	return &v6.CallFunctionResponse{Result: &result}, err
}
