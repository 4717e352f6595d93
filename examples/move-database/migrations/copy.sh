# Replaces what the new database holds in one transaction, so it is safe to run again.
set -eu
dump=$(mktemp)
trap 'rm -f "$dump"' EXIT
pg_dump --format=custom --file="$dump" "$CORBEL_OUTPUT_OLD_DATABASE"
pg_restore --clean --if-exists --single-transaction --dbname="$CORBEL_OUTPUT_NEW_DATABASE" "$dump"
