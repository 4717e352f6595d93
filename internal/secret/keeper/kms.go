package keeper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/corbel-iac/corbel/internal/awsapi"
	"github.com/corbel-iac/corbel/internal/secret"
)

// kms is a symmetric key in AWS KMS.
type kms struct {
	key     string
	context map[string]string
	options awsapi.Options
}

func openKMS(rest string, env Environment) (secret.Keeper, error) {
	key, parameters, err := splitQuery(rest)
	if err != nil {
		return nil, err
	}
	if !matches(`^[\w:/-]+$`, key) {
		return nil, errors.New("write awskms://KEY-ID, awskms://alias/NAME or awskms:///ARN")
	}
	k := &kms{key: key, context: map[string]string{}, options: awsapi.Options{Env: env.Env}}
	for name, text := range parameters {
		switch field, inContext := strings.CutPrefix(name, "context_"); {
		case inContext:
			k.context[field] = text
		case name == "region":
			k.options.Region = text
		case name == "profile":
			k.options.Profile = text
		case name == "endpoint":
			k.options.Endpoint = text
		case name != "awssdk": // which picks between two of Pulumi's clients
			return nil, fmt.Errorf("it takes the parameters region, profile, endpoint, awssdk and context_NAME, and not %q", name)
		}
	}
	if arn := strings.Split(key, ":"); len(arn) > 3 && arn[0] == "arn" {
		k.options.Region = cmp.Or(k.options.Region, arn[3])
	}
	if !matches(`^[a-z0-9-]*$`, k.options.Region) { // it becomes part of a host's name
		return nil, errors.New("its region is not the name of one")
	}
	if endpoint, err := url.Parse(k.options.Endpoint); err != nil || endpoint.User != nil || strings.Contains(k.options.Endpoint, "@") {
		return nil, errors.New("its endpoint must be a URL with no user or password, since it is written to the config file")
	}
	return k, nil
}

type kmsMessage struct {
	KeyID             string            `json:"KeyId,omitempty"`
	Plaintext         []byte            `json:",omitempty"`
	CiphertextBlob    []byte            `json:",omitempty"`
	EncryptionContext map[string]string `json:",omitempty"`
}

func (k *kms) Encrypt(ctx context.Context, plaintext []byte) ([]byte, error) {
	answer, err := k.call(ctx, "Encrypt", kmsMessage{KeyID: k.key, Plaintext: plaintext, EncryptionContext: k.context})
	return answer.CiphertextBlob, err
}

// Decrypt names no key: the ciphertext does, and an alias may have moved on to another since.
func (k *kms) Decrypt(ctx context.Context, ciphertext []byte) ([]byte, error) {
	answer, err := k.call(ctx, "Decrypt", kmsMessage{CiphertextBlob: ciphertext, EncryptionContext: k.context})
	return answer.Plaintext, err
}

func (k *kms) call(ctx context.Context, action string, message kmsMessage) (answer kmsMessage, err error) {
	client, err := awsapi.New(ctx, k.options)
	if err != nil {
		return answer, err
	}
	defer client.Close()
	if client.Region() == "" {
		return answer, errors.New("it has no region: add ?region= to the URL, or set AWS_REGION")
	}
	body, _ := json.Marshal(message) // bytes and text always marshal
	response, err := client.Do(ctx, awsapi.Request{
		Service: "kms", Method: http.MethodPost, Body: body,
		Header: http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"TrentService." + action}},
	})
	if err != nil {
		return answer, err
	}
	if response.Status == http.StatusOK && json.Unmarshal(response.Body, &answer) == nil && len(answer.Plaintext)+len(answer.CiphertextBlob) > 0 {
		return answer, nil
	}
	var failure struct {
		Type    string `json:"__type"`
		Message string
	}
	_ = json.Unmarshal(response.Body, &failure) // the status is all that a proxy may give
	// AWS quotes a request whose signature is wrong, with its session token, after the first line.
	said, _, _ := strings.Cut(failure.Message, "\n")
	return kmsMessage{}, fmt.Errorf("KMS answered %d (%s)", response.Status, cmp.Or(remark(failure.Type+" "+said), "with no key"))
}
