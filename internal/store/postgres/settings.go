package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corbel-iac/corbel/internal/diag"
)

// option is a setting that a URL can have: the variable that stands in for it, and its default.
type option struct{ variable, fallback string }

// options has every setting that pgx would look for in the process's environment. Giving it
// all of them is what keeps that environment out.
var options = map[string]option{
	"host": {"PGHOST", ""}, "port": {"PGPORT", "5432"}, "dbname": {"PGDATABASE", ""},
	"user": {"PGUSER", ""}, "password": {"PGPASSWORD", ""}, "passfile": {"PGPASSFILE", ""},
	"sslmode": {"PGSSLMODE", "prefer"}, "sslrootcert": {"PGSSLROOTCERT", ""}, "sslcert": {"PGSSLCERT", ""}, "sslkey": {"PGSSLKEY", ""},
	"sslpassword": {"PGSSLPASSWORD", ""}, "sslcertmode": {"PGSSLCERTMODE", "allow"}, "sslsni": {"PGSSLSNI", ""},
	"sslnegotiation": {"PGSSLNEGOTIATION", ""}, "channel_binding": {"PGCHANNELBINDING", ""}, "require_auth": {"PGREQUIREAUTH", ""},
	"min_protocol_version": {"PGMINPROTOCOLVERSION", ""}, "max_protocol_version": {"PGMAXPROTOCOLVERSION", ""},
	"connect_timeout": {"PGCONNECT_TIMEOUT", "10"}, "target_session_attrs": {"PGTARGETSESSIONATTRS", "any"},
	"application_name": {"PGAPPNAME", "corbel"}, "options": {"PGOPTIONS", ""},
	"pool_max_conns": {"", "8"}, "schema": {"", "corbel"},
}

// errMalformed quotes nothing: in a URL that is misread, any part may be a piece of the password.
var errMalformed = errors.New("its URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE; " +
	"within a part, write @ / ? # & % as %40 %2F %3F %23 %26 %25")

// settings holds a value for each of the options.
type settings map[string]string

func readSettings(address string, env []string) (settings, error) {
	s, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	variables := map[string]string{}
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			variables[name] = value
		}
	}
	for name, o := range options {
		s[name] = cmp.Or(s[name], variables[o.variable], o.fallback)
	}
	switch {
	case variables["PGSERVICE"] != "":
		return nil, errors.New("PGSERVICE is set, and Corbel reads no service file: unset it, and put the settings in the URL")
	case s["host"] == "":
		return nil, errors.New("neither its URL nor PGHOST names a host")
	case !regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`).MatchString(s["schema"]):
		return nil, errors.New("the option `schema` takes up to 63 lower-case letters, digits and underscores, with no digit first")
	}
	if s["user"] == "" {
		current, err := user.Current()
		if err != nil {
			return nil, errors.New("neither its URL nor PGUSER names a user")
		}
		s["user"] = current.Username
	}
	s["dbname"] = cmp.Or(s["dbname"], s["user"])
	s.findFiles(variables["HOME"], variables["APPDATA"])
	return s, nil
}

// findFiles fills in the files that PostgreSQL's own clients use unasked.
func (s settings) findFiles(home, appData string) {
	passwords, dir := filepath.Join(home, ".pgpass"), filepath.Join(home, ".postgresql")
	if appData != "" {
		dir = filepath.Join(appData, "postgresql")
		passwords = filepath.Join(dir, "pgpass.conf")
	} else if home == "" {
		return
	}
	for name, path := range map[string]string{
		"passfile": passwords, "sslrootcert": filepath.Join(dir, "root.crt"),
		"sslcert": filepath.Join(dir, "postgresql.crt"), "sslkey": filepath.Join(dir, "postgresql.key"),
	} {
		if _, err := os.Stat(path); err == nil && s[name] == "" {
			s[name] = path
		}
	}
}

func parseURL(address string) (settings, error) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") || parsed.Opaque != "" ||
		strings.Contains(address, "#") || strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return nil, errMalformed
	}
	s := settings{"user": parsed.User.Username(), "dbname": strings.TrimPrefix(parsed.Path, "/")}
	s["password"], _ = parsed.User.Password()
	var hosts, ports []string
	for server := range strings.SplitSeq(parsed.Host, ",") {
		host, port, err := net.SplitHostPort(server)
		if err != nil {
			host = strings.Trim(server, "[]")
		}
		hosts, ports = append(hosts, host), append(ports, port)
	}
	s["host"], s["port"] = strings.Join(hosts, ","), strings.Join(ports, ",")

	afterPassword := false
	for pair := range strings.FieldsFuncSeq(parsed.RawQuery, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		_, known := options[name]
		switch {
		case name == "table":
			return nil, diag.Errorf(diag.Pos{}, "its URL has the option `table`, which names Pulumi's own state").WithHint(adoptHint)
		case !known && afterPassword:
			return nil, errors.New("its URL has an unknown option after the password; if that holds a &, write it as %26")
		case !known:
			return nil, fmt.Errorf("its URL has the unknown option %q; the options are %s", name, strings.Join(slices.Sorted(maps.Keys(options)), ", "))
		}
		if s[name], err = url.PathUnescape(value); err != nil {
			return nil, errMalformed
		}
		afterPassword = afterPassword || strings.HasSuffix(name, "password")
	}
	return s, nil
}

// String names the store for people.
func (s settings) String() string {
	return fmt.Sprintf("the store in the PostgreSQL database %q on %s, port %s", s["dbname"], s["host"], s["port"])
}

func (s settings) poolConfig() (*pgxpool.Config, error) {
	var text strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for name, value := range s {
		fmt.Fprintf(&text, "%s='%s' ", name, escape.Replace(value))
	}
	config, err := pgxpool.ParseConfig(text.String())
	if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		failure.ConnString = "" // pgx does not promise to find the password in it
		return nil, errors.New(strings.TrimPrefix(failure.Error(), "cannot parse ``: "))
	} else if err != nil {
		return nil, err
	}
	// PgBouncer passes these on, and refuses most others.
	parameters := map[string]string{"application_name": s["application_name"], "client_encoding": "UTF8", "standard_conforming_strings": "on"}
	if s["options"] != "" {
		parameters["options"] = s["options"]
	}
	config.ConnConfig.RuntimeParams = parameters
	// In this protocol a statement is one message, which the server reads whole, runs and commits
	// without waiting for the client. So a client that freezes never holds a lock.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	// A call that meets a dead connection is tried again, which makes a ping before it a waste.
	config.ShouldPing = neverPing
	return config, nil
}
