package tfregistry

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
)

type signingKey struct {
	Armor string `json:"ascii_armor"`
}

// authenticate checks the signature of the checksums, and returns the Release's Caveat.
func (c *Client) authenticate(ctx context.Context, base *url.URL, document downloadDocument, sums []byte) (string, error) {
	if len(document.SigningKeys.Keys) == 0 {
		// OpenTofu's registry lists many providers whose authors never gave it a key.
		if c.Host() == OpenTofuHost {
			return "is unsigned: " + OpenTofuHost + " has no key for it", nil
		}
		return "", fmt.Errorf("%s gives no signing key for %s; only %s may leave it out", c.Host(), c.address, OpenTofuHost)
	}
	signature, err := c.follow(ctx, base, document.SignatureURL)
	if err != nil {
		return "", err
	}
	caveat, failure := "", pgperrors.ErrUnknownIssuer
	for _, key := range document.SigningKeys.Keys {
		ring, err := openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor))
		if err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(sums), bytes.NewReader(signature), nil)
		}
		switch {
		case err == nil:
			return "", nil
		case errors.Is(err, pgperrors.ErrKeyExpired), errors.Is(err, pgperrors.ErrSignatureExpired):
			// Releases outlive their keys. Expiry is reported only for a signature that is otherwise good.
			caveat = "has a good signature whose key or term has expired"
		case !errors.Is(err, pgperrors.ErrUnknownIssuer):
			failure = err
		}
	}
	if caveat == "" {
		return "", fmt.Errorf("the checksums of %s carry no valid signature by a key that %s lists: %w", c.address, c.Host(), failure)
	}
	return caveat, nil
}

// parseSums reads the "zh:" hashes of one version's archives, by platform, from a SHA256SUMS file.
func parseSums(sums []byte, version string) map[string]string {
	archives := map[string]string{}
	for line := range strings.Lines(string(sums)) {
		fields := strings.Fields(line)
		if len(fields) != 2 {
			continue
		}
		digest, err := hex.DecodeString(fields[0])
		named, platform, ok := ParseArchiveName(strings.TrimPrefix(fields[1], "*"))
		if err == nil && len(digest) == sha256.Size && ok && named == version {
			archives[platform] = "zh:" + hex.EncodeToString(digest)
		}
	}
	return archives
}

// ParseArchiveName reads terraform-provider-TYPE_VERSION_OS_ARCH.zip.
func ParseArchiveName(name string) (version, platform string, ok bool) {
	stem, isZip := strings.CutSuffix(name, ".zip")
	parts := strings.Split(stem, "_")
	if !isZip || len(parts) < 4 {
		return "", "", false
	}
	parts = parts[len(parts)-3:]
	version, platform = strings.TrimPrefix(parts[0], "v"), parts[1]+"_"+parts[2]
	return version, platform, IsVersion(version) && isName(platform)
}
