package keeper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"

	"github.com/corbel-iac/corbel/internal/secret"
)

// ageList encrypts to a list of public keys, and decrypts with the user's private ones.
type ageList struct {
	recipients []age.Recipient
	env        Environment
}

func openAge(rest string, env Environment) (secret.Keeper, error) {
	list := &ageList{env: env}
	for i, text := range strings.Split(rest, ",") {
		var recipient age.Recipient
		text, err := url.PathUnescape(strings.TrimSpace(text))
		if strings.HasPrefix(text, "ssh-") {
			recipient, err = agessh.ParseRecipient(text) //nolint:staticcheck // not post-quantum, and the keys that people have
		} else if strings.HasPrefix(text, "age1pq1") {
			recipient, err = age.ParseHybridRecipient(text)
		} else if err == nil {
			recipient, err = age.ParseX25519Recipient(text) //nolint:staticcheck // likewise
		}
		if err != nil { // which repeats the text, and that may be a private key
			return nil, fmt.Errorf("recipient %d is not a public key of the form age1…, `ssh-ed25519 …` or `ssh-rsa …`", i+1)
		}
		list.recipients = append(list.recipients, recipient)
	}
	return list, nil
}

func (l *ageList) Encrypt(_ context.Context, plaintext []byte) ([]byte, error) {
	var sealed bytes.Buffer
	writer, err := age.Encrypt(&sealed, l.recipients...)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(plaintext)
	err = errors.Join(err, writer.Close())
	return sealed.Bytes(), err
}

func (l *ageList) Decrypt(_ context.Context, ciphertext []byte) ([]byte, error) {
	var tried []string
	for _, source := range l.sources() {
		identities, err := source.read()
		if errors.Is(err, fs.ErrNotExist) && source.variable == "" {
			continue
		} else if err != nil {
			tried = append(tried, fmt.Sprintf("%s (%v)", source.name(), err))
			continue
		}
		reader, err := age.Decrypt(bytes.NewReader(ciphertext), identities...)
		if err == nil {
			return io.ReadAll(io.LimitReader(reader, maxAnswer))
		} else if !errors.As(err, new(*age.NoIdentityMatchError)) {
			return nil, fmt.Errorf("%s", remark(err.Error()))
		}
		tried = append(tried, source.name())
	}
	const advice = "set CORBEL_AGE_KEY_FILE to the private key of one of the recipients"
	if len(tried) == 0 {
		return nil, errors.New("you have no age identity: " + advice)
	}
	return nil, fmt.Errorf("none of your identities is among the recipients: %s; tried %s", advice, strings.Join(tried, ", "))
}

// identitySource is the text of a variable, a file that one names, or a file in a usual place.
type identitySource struct{ variable, text, path string }

func (s identitySource) name() string { return cmp.Or(s.path, s.variable) }

func (l *ageList) sources() (sources []identitySource) {
	for _, variable := range []string{"CORBEL_AGE_KEY", "CORBEL_AGE_KEY_FILE", "SOPS_AGE_KEY", "SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"} {
		if given := l.env.get(variable); given != "" && strings.HasSuffix(variable, "_FILE") && !holdsPrivateKey(given) {
			sources = append(sources, identitySource{variable: variable, path: l.env.path(given)})
		} else if given != "" {
			sources = append(sources, identitySource{variable: variable, text: given})
		}
	}
	if dir := l.env.get("XDG_CONFIG_HOME", "APPDATA"); dir != "" {
		sources = append(sources, identitySource{path: filepath.Join(dir, "sops", "age", "keys.txt")})
	}
	for _, usual := range []string{".config/sops/age/keys.txt", "Library/Application Support/sops/age/keys.txt", ".ssh/id_ed25519", ".ssh/id_rsa"} {
		if l.env.Home != "" {
			sources = append(sources, identitySource{path: filepath.Join(l.env.Home, filepath.FromSlash(usual))})
		}
	}
	return sources
}

// holdsPrivateKey keeps a key that was given in place of a path out of messages.
func holdsPrivateKey(text string) bool {
	return strings.Contains(text, "AGE-SECRET-KEY-") || strings.Contains(text, "PRIVATE KEY-----")
}

// read's errors never quote what it read.
func (s identitySource) read() (_ []age.Identity, err error) {
	if s.path != "" {
		if s.text, err = secret.ReadSmallText(s.path); errors.Is(err, fs.ErrNotExist) {
			return nil, fs.ErrNotExist
		} else if err != nil {
			return nil, err
		}
	}
	if strings.Contains(s.text, "PRIVATE KEY-----") {
		identity, err := agessh.ParseIdentity([]byte(s.text))
		if err != nil {
			return nil, errors.New("only an Ed25519 or RSA key that has no passphrase can be used")
		}
		return []age.Identity{identity}, nil
	}
	identities, err := age.ParseIdentities(strings.NewReader(s.text))
	if err != nil {
		return nil, errors.New("it is not a list of age identities")
	}
	return identities, nil
}
