#!/bin/sh
set -eu
usage() { echo "usage: api.sh GET PATH [key=value]... | api.sh POST|PATCH PATH JSON" >&2; exit 2; }
[ $# -ge 2 ] || usage
method=$1 path=${2#/} server=${NETBOX_URL:?}
shift 2
case $method in
  GET)
    for filter; do
      set -- "$@" --data-urlencode "$filter"
      shift
    done
    set -- --get --retry 2 "$@" ;;
  POST | PATCH)
    [ $# -eq 1 ] || usage
    set -- -X "$method" -H 'Content-Type: application/json' --data-binary "$1" ;;
  *) usage ;;
esac
case ${NETBOX_TOKEN:?} in nbt_*) scheme=Bearer ;; *) scheme=Token ;; esac
body=$(mktemp)
trap 'rm "$body"' EXIT
# On stdin, the token stays out of the process list. Without its last slash, a path is only redirected.
status=$(printf 'Authorization: %s %s\n' "$scheme" "$NETBOX_TOKEN" |
  curl -sS --max-time 60 -H @- -H 'Accept: application/json' -o "$body" -w '%{http_code}' "$@" --url "${server%/}/api/${path%/}/")
[ "$status" -lt 300 ] || { echo "NetBox answered $status: $(head -c 1000 "$body")" >&2; exit 1; }
jq -c . "$body"
