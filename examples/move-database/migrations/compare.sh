# Succeeds if both databases hold the same orders.
set -eu
digest() { psql -X -At -d "$1" -c "SELECT count(*), md5(string_agg(o::text, ',' ORDER BY id)) FROM orders o"; }
old=$(digest "$CORBEL_OUTPUT_OLD_DATABASE")
new=$(digest "$CORBEL_OUTPUT_NEW_DATABASE")
test "$old" = "$new"
