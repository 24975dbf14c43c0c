#!/bin/sh
set -eu
[ $# -ge 2 ] || { echo "usage: api.sh GET|ALL|POST|PUT|DELETE PATH [key=value | key@file]..." >&2; exit 2; }
server=${GITLAB_URL:-https://gitlab.com}
method=$1 url="${server%/}/api/v4/${2#/}"
shift 2
for field; do
  set -- "$@" --data-urlencode "$field"
  shift
done
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
# In a file, the token stays out of the process list.
printf 'PRIVATE-TOKEN: %s\n' "${GITLAB_TOKEN:?}" > "$work/token"

request() {
  status=$(curl -sS --globoff --max-time 60 -H "@$work/token" --dump-header "$work/headers" -o "$work/body" -w '%{http_code}' "$@" --url "$url")
  [ "$status" -lt 300 ] || { echo "GitLab answered $status: $(head -c 1000 "$work/body")" >&2; exit 1; }
  cat "$work/body"
}

case $method in
  GET) request --get --retry 2 "$@" ;;
  ALL)
    page=1
    while [ -n "$page" ] && [ "$page" -le 10 ]; do
      request --get --retry 2 -d per_page=100 -d "page=$page" "$@" >> "$work/pages"
      page=$(grep -i '^x-next-page:' "$work/headers" | tr -dc 0-9)
    done
    [ -z "$page" ] || echo "There are over 1,000 items; narrow the query." >&2
    jq -s add "$work/pages"
    ;;
  *) request -X "$method" "$@" ;;
esac
