package govalue

import (
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/value"
)

func TestPropertyNames(t *testing.T) {
	for field, want := range map[string]string{
		"URL": "url", "VpcID": "vpcId", "SubnetIDs": "subnetIds", "HTTPServer": "httpServer", "S3Key": "s3Key", "X": "x", "DNSNames": "dnsNames", "Is": "is",
	} {
		if got := PropertyName(field); got != want {
			t.Errorf("%s is %s, want %s", field, got, want)
		}
	}
}

type Common struct{ Labels map[string]string }

type server struct {
	Common
	Name     string
	Port     uint16 `corbel:"listen,optional"`
	Public   *bool
	Password string `corbel:",secret"`
	Address  netip.Addr
	Patience time.Duration
	Large    int64
	Ratio    float32
	Page     Asset
	Spares   []server
	Skipped  string `corbel:"-"`
}

func TestAStructComesBackWhole(t *testing.T) {
	given := server{
		Common: Common{map[string]string{"Team Name": "x"}}, Public: new(false), Password: "hunter2", Address: netip.MustParseAddr("127.0.0.1"),
		Patience: time.Minute, Large: math.MaxInt64, Ratio: 0.1, Page: Asset{Text: "hello"}, Spares: []server{},
	}
	encoded, err := Encoder{}.Encode(given)
	const want = `{"address":"127.0.0.1","labels":{"Team Name":"x"},"large":9223372036854775807,"name":"","password":"[secret]","patience":"1m0s","public":false,"ratio":0.1,"spares":[]}`
	if got := encoded.Without("page").String(); err != nil || got != want {
		t.Fatalf("got %s, %v", got, err)
	}
	if back, err := As[server](encoded); err != nil || !reflect.DeepEqual(back, given) {
		t.Errorf("got %+v, %v", back, err)
	}
}

func TestWhatHasNoFormIsRefused(t *testing.T) {
	endless := map[string]any{}
	endless["again"] = endless
	for said, given := range map[string]any{
		"holds itself":       endless,
		"not a finite":       math.Inf(1),
		"cannot be":          map[int]string{},
		"would be lost":      struct{ hidden int }{1},
		"one source":         Asset{Path: "a", Text: "b"},
		"neither an Asset":   Archive{Members: map[string]any{"a": "text"}},
		"two fields for the": struct{ ID, Id string }{}, //nolint:revive // the clash is the point
		"the flag": struct {
			A int `corbel:",secert"`
		}{},
	} {
		if _, err := (Encoder{}).Encode(given); err == nil || !strings.Contains(err.Error(), said) {
			t.Errorf("got %v, want %q", err, said)
		}
	}
}

func TestNothingIsLostInDecoding(t *testing.T) {
	fraction, _ := value.ParseNumber("1.5")
	failures := map[string]error{}
	_, failures["too large"] = As[int8](value.Int(128))
	_, failures["negative"] = As[uint](value.Int(-1))
	_, failures["fraction"] = As[int](fraction)
	_, failures["not decimal"] = As[float64](value.String("NaN"))
	_, failures["unknown"] = As[any](value.List(value.Unknown()))
	_, failures["short"] = As[[2]int](value.List(value.Int(1)))
	_, failures["secret"] = As[map[string]int](value.MapOf(map[string]value.Value{"hunter2": value.String("hunter2")}).Secret())
	for name, err := range failures {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
