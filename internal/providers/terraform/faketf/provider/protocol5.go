package main

import (
	"context"
	"reflect"

	v5 "github.com/hashicorp/terraform-plugin-go/tfprotov5"
)

// server5 serves protocol 5 from the server of protocol 6.
type server5 struct {
	v5.ProviderServer // what the host never calls
	v6                *server
}

func relay[Reply5, Request6, Reply6 any](ctx context.Context, request any, serve func(context.Context, *Request6) (*Reply6, error)) (*Reply5, error) {
	var request6 *Request6
	var reply5 *Reply5
	copyByName(reflect.ValueOf(&request6).Elem(), reflect.ValueOf(request))
	reply6, err := serve(ctx, request6)
	copyByName(reflect.ValueOf(&reply5).Elem(), reflect.ValueOf(reply6))
	return reply5, err
}

// copyByName copies between the two protocols' types, whose fields have the same names.
func copyByName(to, from reflect.Value) {
	switch {
	case !from.IsValid() || from.IsZero() && from.Kind() != reflect.Struct:
	case from.Type().AssignableTo(to.Type()):
		to.Set(from)
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		copyByName(to.Elem(), from.Elem())
	case to.Kind() == reflect.Struct:
		for i := range to.NumField() {
			copyByName(to.Field(i), from.FieldByName(to.Type().Field(i).Name))
		}
	case to.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyByName(to.Index(i), from.Index(i))
		}
	case to.Kind() == reflect.Map:
		to.Set(reflect.MakeMap(to.Type()))
		for key, entry := range from.Seq2() {
			copied := reflect.New(to.Type().Elem()).Elem()
			copyByName(copied, entry)
			to.SetMapIndex(key, copied)
		}
	default:
		to.Set(from.Convert(to.Type()))
	}
}

func (s server5) GetProviderSchema(ctx context.Context, r *v5.GetProviderSchemaRequest) (*v5.GetProviderSchemaResponse, error) {
	return relay[v5.GetProviderSchemaResponse](ctx, r, s.v6.GetProviderSchema)
}

func (s server5) GetResourceIdentitySchemas(ctx context.Context, r *v5.GetResourceIdentitySchemasRequest) (*v5.GetResourceIdentitySchemasResponse, error) {
	return relay[v5.GetResourceIdentitySchemasResponse](ctx, r, s.v6.GetResourceIdentitySchemas)
}

func (s server5) PrepareProviderConfig(ctx context.Context, r *v5.PrepareProviderConfigRequest) (*v5.PrepareProviderConfigResponse, error) {
	return relay[v5.PrepareProviderConfigResponse](ctx, r, s.v6.ValidateProviderConfig)
}

func (s server5) ConfigureProvider(ctx context.Context, r *v5.ConfigureProviderRequest) (*v5.ConfigureProviderResponse, error) {
	return relay[v5.ConfigureProviderResponse](ctx, r, s.v6.ConfigureProvider)
}

func (s server5) ValidateResourceTypeConfig(ctx context.Context, r *v5.ValidateResourceTypeConfigRequest) (*v5.ValidateResourceTypeConfigResponse, error) {
	return relay[v5.ValidateResourceTypeConfigResponse](ctx, r, s.v6.ValidateResourceConfig)
}

func (s server5) ValidateDataSourceConfig(ctx context.Context, r *v5.ValidateDataSourceConfigRequest) (*v5.ValidateDataSourceConfigResponse, error) {
	return relay[v5.ValidateDataSourceConfigResponse](ctx, r, s.v6.ValidateDataResourceConfig)
}

func (s server5) UpgradeResourceState(ctx context.Context, r *v5.UpgradeResourceStateRequest) (*v5.UpgradeResourceStateResponse, error) {
	return relay[v5.UpgradeResourceStateResponse](ctx, r, s.v6.UpgradeResourceState)
}

func (s server5) UpgradeResourceIdentity(ctx context.Context, r *v5.UpgradeResourceIdentityRequest) (*v5.UpgradeResourceIdentityResponse, error) {
	return relay[v5.UpgradeResourceIdentityResponse](ctx, r, s.v6.UpgradeResourceIdentity)
}

func (s server5) ReadResource(ctx context.Context, r *v5.ReadResourceRequest) (*v5.ReadResourceResponse, error) {
	return relay[v5.ReadResourceResponse](ctx, r, s.v6.ReadResource)
}

func (s server5) PlanResourceChange(ctx context.Context, r *v5.PlanResourceChangeRequest) (*v5.PlanResourceChangeResponse, error) {
	return relay[v5.PlanResourceChangeResponse](ctx, r, s.v6.PlanResourceChange)
}

func (s server5) ApplyResourceChange(ctx context.Context, r *v5.ApplyResourceChangeRequest) (*v5.ApplyResourceChangeResponse, error) {
	return relay[v5.ApplyResourceChangeResponse](ctx, r, s.v6.ApplyResourceChange)
}

func (s server5) ImportResourceState(ctx context.Context, r *v5.ImportResourceStateRequest) (*v5.ImportResourceStateResponse, error) {
	return relay[v5.ImportResourceStateResponse](ctx, r, s.v6.ImportResourceState)
}

func (s server5) MoveResourceState(ctx context.Context, r *v5.MoveResourceStateRequest) (*v5.MoveResourceStateResponse, error) {
	return relay[v5.MoveResourceStateResponse](ctx, r, s.v6.MoveResourceState)
}

func (s server5) ReadDataSource(ctx context.Context, r *v5.ReadDataSourceRequest) (*v5.ReadDataSourceResponse, error) {
	return relay[v5.ReadDataSourceResponse](ctx, r, s.v6.ReadDataSource)
}

func (s server5) CallFunction(ctx context.Context, r *v5.CallFunctionRequest) (*v5.CallFunctionResponse, error) {
	return relay[v5.CallFunctionResponse](ctx, r, s.v6.CallFunction)
}
