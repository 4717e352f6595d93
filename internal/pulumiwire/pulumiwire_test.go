package pulumiwire

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/corbel-iac/corbel/internal/value"
)

const oak = "urn:pulumi:dev::app::a:b:C::oak"

var everything = Accepts{Secrets: true, Resources: true, Outputs: true, ByteStrings: true, Unknowns: true}

func holding(v value.Value) value.Value { return value.Map(value.Field{Key: "it", Value: v}) }

func TestValuesSurviveWithTheirMarksInPlace(t *testing.T) {
	from := value.Origin{Resource: oak}
	for name, v := range map[string]value.Value{
		"plain":         value.List(value.Null(), value.Bool(true), value.Int(-3), value.String("007"), value.Map(), value.List()),
		"bytes":         value.String("\xff\x00"),
		"secret":        holding(value.String("s").Secret()),
		"secret null":   value.Null().Secret(),
		"unknown":       value.List(value.Unknown(), value.Unknown().Secret().From(from)),
		"nested output": holding(value.List(value.String("a").From(from), value.String("b").AsOutput(), value.String("c"))),
		"output map":    holding(value.Int(1).Secret()).From(from),
		"empty asset":   value.Asset(value.Blob{}),
		"archive":       value.Archive(value.Blob{Hash: "ab", Members: holding(value.Asset(value.Blob{Path: "x"}))}),
		"references": value.List(value.Reference(value.Ref{URN: oak}), value.Reference(value.Ref{URN: oak, ID: value.Unknown()}),
			value.Reference(value.Ref{URN: oak, ID: value.String("1"), PackageVersion: "2.0.0"})),
	} {
		encoded, err := Encode(holding(v), everything)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		decoded, err := Decode(encoded)
		if err != nil || !decoded.Get("it").Identical(v) {
			t.Fatalf("%s: got %v, %v", name, decoded, err)
		}
		if !slices.EqualFunc(slices.Collect(v.Nodes()), slices.Collect(decoded.Get("it").Nodes()), func(a, b value.Value) bool {
			return a.IsOutput() == b.IsOutput() && slices.Equal(a.Origins(), b.Origins())
		}) {
			t.Errorf("%s: a mark has moved", name)
		}
	}
}

func TestWhatIsNotAcceptedIsLowered(t *testing.T) {
	big, _ := value.ParseNumber("9007199254740993")
	encoded, err := Encode(value.MapOf(map[string]value.Value{
		"secret": value.String("s").Secret().From(value.Origin{Resource: oak}), "unknown": value.Unknown(), "list": value.List(value.Unknown()),
		"custom": value.Reference(value.Ref{URN: oak, ID: value.String("1")}), "component": value.Reference(value.Ref{URN: oak}), "big": big,
	}), Accepts{})
	want := map[string]any{"secret": "s", "list": []any{nil}, "custom": "1", "component": oak, "big": float64(1 << 53)}
	if err != nil || !reflect.DeepEqual(encoded.AsMap(), want) {
		t.Errorf("got %v, %v", encoded.AsMap(), err)
	}
}

func TestSecretsThatHaveNoPlaceOfTheirOwnStaySecret(t *testing.T) {
	for _, v := range []value.Value{
		holding(value.String("s")).Secret(),
		holding(value.Reference(value.Ref{URN: oak, ID: value.String("s").Secret()})),
		holding(value.Archive(value.Blob{Members: holding(value.Asset(value.Blob{Text: "s"}).Secret())})),
	} {
		encoded, _ := Encode(v, everything)
		if decoded, err := Decode(encoded); err != nil || !decoded.Get("it").IsSecret() {
			t.Errorf("got %v, %v", decoded, err)
		}
	}
}

func TestWhatCannotTravelIsRefused(t *testing.T) {
	deep, deepWire := value.Null(), structpb.NewNullValue()
	for range MaxDepth + 1 {
		deep, deepWire = value.List(deep), structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{deepWire}})
	}
	huge, _ := value.ParseNumber("1e400")
	for want, v := range map[string]value.Value{
		"levels deep": deep, "too large": huge, "not UTF-8": value.String("\xff"),
		"its own marker": value.Map(value.Field{Key: value.SignatureKey, Value: value.String(value.SecretSignature)}),
	} {
		if _, err := EncodeValue(v, Accepts{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("encoding gave %v, want %q", err, want)
		}
	}
	text := structpb.NewStringValue
	for want, encoded := range map[string]*structpb.Value{
		"levels deep": deepWire, "finite": structpb.NewNumberValue(math.NaN()), "signature": signed("other", entries{}),
		"not a URN":        signed(value.RefSignature, entries{"urn": text("x")}),
		"base64":           signed(value.ByteStringSignature, entries{"value": text("!")}),
		"must be a string": signed(value.AssetSignature, entries{"path": structpb.NewBoolValue(true)}),
		"must be a map":    signed(value.ArchiveSignature, entries{"assets": text("x")}),
	} {
		if _, err := Decode(&structpb.Struct{Fields: entries{"it": encoded}}); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "it: ") {
			t.Errorf("decoding gave %v, want %q", err, want)
		}
	}
}

func TestConfigIsText(t *testing.T) {
	got := ConfigEnv(value.MapOf(map[string]value.Value{
		"a:locked": value.Unknown().Secret(), "a:map": holding(value.String("s").Secret()), "a:n": value.Int(1 << 62), "a:text": value.String("007"),
	}))
	want := []string{`PULUMI_CONFIG={"a:map":"{\"it\":\"s\"}","a:n":"4611686018427387904","a:text":"007"}`, `PULUMI_CONFIG_SECRET_KEYS=["a:map"]`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// Pulumi's conformance suite expects 300 levels to pass.
func TestADeepMapMakesTheRoundTrip(t *testing.T) {
	deep := value.String("leaf")
	for range 301 {
		deep = value.Map().With("next", deep)
	}
	encoded, err := Encode(deep, Accepts{})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Decode(encoded); err != nil || !got.Identical(deep) {
		t.Errorf("it came back changed, error %v", err)
	}
}
