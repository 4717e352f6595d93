package objects

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// location is what an s3:// URL says.
type location struct {
	// prefix is empty, or ends in a slash.
	bucket, prefix            string
	endpoint, region, profile string
	// pathStyle is nil where the URL leaves it open.
	pathStyle *bool
	plainHTTP bool
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// parse takes Pulumi's forms. Its errors quote no value, since a mistyped URL may hold a key.
func parse(address string) (l location, err error) {
	u, err := url.Parse(address)
	if err == nil && u.User != nil {
		return l, errors.New("an s3:// URL takes no user or password: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if err != nil || u.Scheme != "s3" || !bucketName.MatchString(u.Host) || u.Fragment != "" {
		return l, errors.New("an S3 URL looks like s3://BUCKET/PREFIX?region=REGION&endpoint=https://HOST:PORT, where all after the bucket is optional")
	}
	l.bucket = u.Host
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return l, errors.New("the S3 URL's parameters must look like NAME=VALUE&NAME=VALUE")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if len(query[name]) > 1 {
			return l, fmt.Errorf("the S3 URL has the parameter %q twice", name)
		}
		var notBoolean error
		switch text := query.Get(name); name {
		case "endpoint":
			l.endpoint = text
		case "region":
			l.region = text
		case "profile":
			l.profile = text
		case "s3ForcePathStyle", "use_path_style":
			l.pathStyle = new(bool)
			*l.pathStyle, notBoolean = strconv.ParseBool(text)
		case "disableSSL", "disable_https":
			l.plainHTTP, notBoolean = strconv.ParseBool(text)
		case "awssdk": // which of AWS's libraries Pulumi uses
		default:
			return l, fmt.Errorf("the S3 URL's parameter %q is not supported: there are endpoint, region, profile, s3ForcePathStyle and disableSSL", name)
		}
		if notBoolean != nil {
			return l, fmt.Errorf("the S3 URL's parameter %s must be true or false", name)
		}
	}
	if l.plainHTTP && l.endpoint != "" && !strings.Contains(l.endpoint, "://") {
		l.endpoint = "http://" + l.endpoint
	}
	for part := range strings.FieldsFuncSeq(u.Path, func(r rune) bool { return r == '/' }) {
		if part == "." || part == ".." {
			return l, fmt.Errorf("the S3 URL's prefix cannot have %q in it", part)
		}
		l.prefix += part + "/"
	}
	return l, nil
}
