package webhook

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

// Nothing here is dialled.
func TestWhichAddressesMayBeDialled(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		addresses            string
		forProject, forAdmin error
	}{
		{"203.0.113.7 2001:db8::7 ::ffff:203.0.113.7 64:ff9b::203.0.113.7", nil, nil},
		{"127.0.0.1 127.9.9.9 ::1 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd12::1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::", errInternal, nil},
		{"169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fe80::1%eth0 fd00:ec2::254 100.100.100.200 0.0.0.0 :: ::127.0.0.1 224.0.0.1 255.255.255.255", errNever, errNever},
	} {
		for text := range strings.FieldsSeq(row.addresses) {
			address := netip.MustParseAddr(text)
			if forProject, forAdmin := checkAddress(address, false), checkAddress(address, true); !errors.Is(forProject, row.forProject) || !errors.Is(forAdmin, row.forAdmin) {
				t.Errorf("%s gives %v and %v, want %v and %v", text, forProject, forAdmin, row.forProject, row.forAdmin)
			}
		}
	}
}

func TestOnlyTheHostOfAURLIsEverShown(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"https://ada:hush@example.com:8443/hush?hush": "https://example.com:8443",
		"ftp://example.com/hush":                      "", "example.com/hush": "", "https:///hush": "", "https://example.com:99999/hush": "",
		"https://example.com/#hush": "", "https://example.com/hush\n": "", "https://example.com/" + strings.Repeat("hush", 500): "", "http://[::1]/hush": "",
	} {
		if shown, err := checkURL(text, false); shown != want || (err == nil) != (want != "") || (err != nil && strings.Contains(err.Error(), "hush")) {
			t.Errorf("%.50q gives %q and %v, want %q", text, shown, err, want)
		}
	}
}
