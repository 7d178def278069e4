#!/bin/sh
# A new database on $PORT. Its `guests` database appears only once it is filled.
set -eu
data=$(mktemp -d)
initdb --no-sync --auth=trust --pgdata="$data"
pg_ctl --pgdata="$data" --options="-p $PORT -k $data -h 127.0.0.1 -F" --wait start
run() { psql --host=127.0.0.1 --port="$PORT" --set=ON_ERROR_STOP=1 "$@"; }
run postgres --command='CREATE DATABASE draft'
run draft --command='CREATE TABLE guests (name text)'
find . -maxdepth 1 -name '*.sql' -exec cat {} + | run draft
run postgres --command='ALTER DATABASE draft RENAME TO guests'
