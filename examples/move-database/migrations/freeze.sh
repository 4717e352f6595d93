# Makes the old database read-only, and ends the sessions that could still write to it.
set -eu
psql -X -q -v ON_ERROR_STOP=1 -v old="$CORBEL_OUTPUT_OLD_DATABASE" -d postgres >/dev/null <<'SQL'
ALTER DATABASE :"old" SET default_transaction_read_only = on;
SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = :'old';
SQL
