package storeurl

import (
	"strings"
	"testing"
)

func TestPublic(t *testing.T) {
	for address, want := range map[string]string{
		"file:///srv/a@b/c d":                                        "file:///srv/a@b/c d",
		"file://C:/state":                                            "file://C:/state",
		"file://state?token=sesame":                                  "file://state",
		"file://ada:sesame@host/state":                               "file://...",
		"postgres://ada:sesame@db:5/prod":                            "postgres://ada@db:5/prod",
		"postgres://:sesame@db/prod":                                 "postgres://db/prod",
		"postgres://":                                                "postgres://",
		"postgres://?password=sesame&host=/run&schema=a":             "postgres://?host=/run&schema=a",
		"postgresql://db/p?sslmode=require&sslpassword=ses&ame":      "postgresql://db/p?sslmode=require",
		"postgres://db/p?sslmode=require?password=sesame":            "postgres://db/p",
		"postgres://db/p?sslmode=require;password=sesame":            "postgres://db/p",
		"s3://AKIA:sesame@bucket/p?region=eu&X-Amz-Signature=sesame": "s3://bucket/p?region=eu",
		"s3://bucket?endpoint=http://127.0.0.1:9&disableSSL=true":    "s3://bucket?endpoint=http://127.0.0.1:9&disableSSL=true",
		"s3://bucket?endpoint=http://a:sesame%40host":                "s3://bucket",
		"https://sesame@host/":                                       "https://host/",
		"host=db password=sesame":                                    "...",
		"ada:sesame@db://x":                                          "...",
	} {
		if got, ok := Public(address); got != want || ok == strings.HasSuffix(want, "...") {
			t.Errorf("%s gave %s, %v; want %s", address, got, ok, want)
		}
	}
}

func TestNoPieceOfAnUnescapedPasswordIsShown(t *testing.T) {
	const marks = "@/?#&%:= \\\"'[]\n"
	for _, first := range marks {
		for _, second := range marks {
			for _, start := range []string{"8642", "open"} {
				password := start + string(first) + "ses" + string(second) + "ame"
				for _, address := range []string{"postgres://u:" + password + "@db/p", "s3://k:" + password + "@b", "postgres://db/p?password=" + password} {
					got, _ := Public(address)
					if strings.Contains(got, start) || strings.Contains(got, "ses") || strings.Contains(got, "ame") {
						t.Errorf("%q gave %q", address, got)
					}
				}
			}
		}
	}
}
