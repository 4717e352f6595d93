package api

import "testing"

func TestCamelCase(t *testing.T) {
	for name, want := range map[string]string{
		"html_url": "htmlUrl", "IPAddress": "ipAddress", "IPv6Range": "ipv6Range", "URLs": "urls", "ID": "id", "MAX_SIZE": "maxSize",
		"privateIPAddress": "privateIPAddress", "@odata.nextLink": "odataNextLink", "If-Match": "ifMatch", "_links": "links",
		"+1": "plus1", "-1": "minus1", "2fa": "x2fa", "": "x", "名前": "x", "é1": "x1",
	} {
		if got := CamelCase(name); got != want {
			t.Errorf("CamelCase(%q) = %q, want %q", name, got, want)
		}
	}
}
