package access

import (
	"context"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// SessionLife is how long a sign-in lasts, unless its token ends first.
const SessionLife = 12 * time.Hour

// A browser gives a host's cookies to all of its ports. So a session also takes a key, which
// the console keeps where only its own origin can read it.
func sessionHash(secret, key string) string { return hash(secret + " " + key) }

// StartSession returns the text of a cookie that, with the key, stands for a token.
func (r *Registry) StartSession(ctx context.Context, token api.Token, key string) (string, error) {
	secret := newSecret()
	_, err := r.db.Exec(ctx, "INSERT INTO service.sessions VALUES ($1, $2, $3)", sessionHash(secret, key), token.ID, database.Micros(time.Now().Add(SessionLife)))
	return secret, err
}

// Session is Verify for a cookie.
func (r *Registry) Session(ctx context.Context, secret, key string) (api.Token, error) {
	return r.working(ctx, "the session has ended: sign in again",
		"WHERE id = (SELECT token FROM service.sessions WHERE hash = $1 AND expires > {now})", sessionHash(secret, key))
}

// EndSession makes a cookie worthless.
func (r *Registry) EndSession(ctx context.Context, secret, key string) error {
	_, err := r.db.Exec(ctx, "DELETE FROM service.sessions WHERE hash = $1", sessionHash(secret, key))
	return err
}
