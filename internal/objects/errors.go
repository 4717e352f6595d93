package objects

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"

	"github.com/corbel-iac/corbel/internal/awsapi"
)

// ErrUnsupported is a server's refusal of a feature that the request uses.
var ErrUnsupported = errors.New("the server does not implement the request")

// explain quotes only an answer's code and message: the rest can repeat a session token.
func (b *Bucket) explain(method, key string, response *awsapi.Response) error {
	var fault struct{ Code, Message, Region string }
	_ = xml.Unmarshal(response.Body, &fault) // a gateway's page leaves only the status
	region := cmp.Or(response.Header.Get("X-Amz-Bucket-Region"), fault.Region)
	misdirected := response.Status/100 == 3 || response.Status == http.StatusBadRequest
	action := map[string]string{http.MethodGet: "reading", http.MethodPut: "writing", http.MethodDelete: "deleting"}[method] + " " + b.String() + "/" + key
	if key == "" {
		action = "listing " + b.String()
	}
	said := fmt.Sprintf("%s answered %d %.60q", b.root.Host, response.Status, cmp.Or(fault.Code, http.StatusText(response.Status)))
	if fault.Message != "" {
		said += fmt.Sprintf(", %.400q", fault.Message)
	}
	switch {
	case fault.Code == "NoSuchBucket":
		return fmt.Errorf("%s has no bucket %q: create it first, or correct the URL", b.root.Host, b.bucket)
	case fault.Code == "NoSuchKey" && key != "":
		return fmt.Errorf("%s: %w", action, ErrNotFound)
	case response.Status == http.StatusPreconditionFailed:
		return fmt.Errorf("%s: %w", action, ErrCondition)
	case response.Status == http.StatusNotImplemented:
		return fmt.Errorf("%s: %w: %s", action, ErrUnsupported, said)
	case misdirected && region != "" && region != cmp.Or(b.api.Region(), "us-east-1"):
		return fmt.Errorf("the bucket %q is in the region %.40q: add that to the URL as ?region=, or set AWS_REGION", b.bucket, region)
	case fault.Code == "RequestTimeTooSkewed":
		return fmt.Errorf("%s: %s: set this machine's clock", action, said)
	case response.Status == http.StatusForbidden:
		return fmt.Errorf("%s: %s: check the AWS credentials and their permissions", action, said)
	}
	return fmt.Errorf("%s: %s", action, said)
}
