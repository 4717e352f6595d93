// Command gen writes tfplugin.pb.go from the compiled form of the .proto files in
// terraform-plugin-go, which has no comments and needs no protoc.
package main

import (
	"log"
	"os"
	"slices"
	"strings"

	_ "github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server" // registers tfplugin5.proto
	_ "github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server" // registers tfplugin6.proto
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

// The file and the package get names of their own, so that a program can link upstream's too.
const (
	fileName    = "corbel/tfplugin.proto"
	packageName = "corbel.tfplugin"
	goPackage   = "github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
)

var used = strings.Fields(`
	DynamicValue Diagnostic FunctionError AttributePath RawState Schema Function Deferred
	ResourceIdentitySchema ResourceIdentityData ServerCapabilities ClientCapabilities
	GetProviderSchema GetResourceIdentitySchemas ValidateProviderConfig ConfigureProvider
	ValidateResourceConfig ValidateDataResourceConfig UpgradeResourceState UpgradeResourceIdentity
	ReadResource PlanResourceChange ApplyResourceChange ImportResourceState MoveResourceState
	ReadDataSource CallFunction`)

type message = descriptorpb.DescriptorProto

func main() {
	file := load("tfplugin6.proto")
	file.Name, file.Package = proto.String(fileName), proto.String(packageName)
	file.Options = &descriptorpb.FileOptions{GoPackage: proto.String(goPackage)}
	file.Service, file.Dependency = nil, nil
	file.MessageType = slices.DeleteFunc(file.MessageType, func(m *message) bool { return !slices.Contains(used, m.GetName()) })

	// Each type's schema stays encoded until it is asked for.
	for _, entry := range find(file.MessageType, "GetProviderSchema", "Response").NestedType {
		entry.Field[1].Type, entry.Field[1].TypeName = descriptorpb.FieldDescriptorProto_TYPE_BYTES.Enum(), nil
	}

	// Attribute5 is the part of an attribute that protocol 5 numbers differently.
	attribute6 := find(file.MessageType, "Schema", "Attribute")
	attribute5 := find(load("tfplugin5.proto").MessageType, "Schema", "Attribute")
	attribute5.Name = proto.String("Attribute5")
	attribute5.Field = slices.DeleteFunc(attribute5.Field, func(old *descriptorpb.FieldDescriptorProto) bool {
		return slices.ContainsFunc(attribute6.Field, func(f *descriptorpb.FieldDescriptorProto) bool {
			return f.GetName() == old.GetName() && f.GetNumber() == old.GetNumber()
		})
	})
	file.MessageType = append(file.MessageType, attribute5)
	rename(file.MessageType)

	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{fileName}, ProtoFile: []*descriptorpb.FileDescriptorProto{file},
	})
	check(err)
	source, err := gengo.GenerateFile(plugin, plugin.Files[0]).Content()
	check(err)
	check(os.WriteFile("tfplugin.pb.go", source, 0o644))
}

func load(name string) *descriptorpb.FileDescriptorProto {
	file, err := protoregistry.GlobalFiles.FindFileByPath(name)
	check(err)
	return protodesc.ToFileDescriptorProto(file)
}

func find(messages []*message, path ...string) (found *message) {
	for _, name := range path {
		found = messages[slices.IndexFunc(messages, func(m *message) bool { return m.GetName() == name })]
		messages = found.NestedType
	}
	return found
}

func rename(messages []*message) {
	for _, m := range messages {
		for _, field := range m.Field {
			if rest, found := strings.CutPrefix(field.GetTypeName(), ".tfplugin6."); found {
				field.TypeName = proto.String("." + packageName + "." + rest)
			}
		}
		rename(m.NestedType)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
