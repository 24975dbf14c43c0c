#!/bin/sh
# Usage: lint.sh BASE. Lints the files that HEAD changes, and keeps what is said of added lines.
set -eu
base=${1:?name the base commit}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
sh "$(dirname "$0")/diff.sh" "$base" > "$work/diff"
cd "$(git rev-parse --show-toplevel)"
awk '/^\+\+\+ / { file = substr($0, 5); sub(/\t$/, "", file) } $1 == "." { print file ":" $2 ":" }' "$work/diff" > "$work/added"

# lint PATTERN PROGRAM ARGS... gives a linter the changed files that match. It must print file:line: first.
lint() {
  git diff -z --name-only --diff-filter=d "$base...HEAD" -- "$1" > "$work/files"
  shift
  [ -s "$work/files" ] || return 0
  command -v "$1" > /dev/null || { echo "not checked: $1 is not installed"; return 0; }
  xargs -0 "$@" < "$work/files" > "$work/said" 2>&1 && passed=1 || passed=
  sed 's|^\./||' "$work/said" | grep -F -f "$work/added" && return 0
  if [ -z "$passed" ] && ! grep -q ':[0-9][0-9]*:' "$work/said"; then
    echo "not checked: $1 failed: $(head -n 3 "$work/said")"
  else
    echo "$1: nothing on the added lines"
  fi
}

git diff --check "$base...HEAD" -- | grep ':[0-9]*: ' || true
lint '*.py' ruff check --no-cache --no-fix --output-format concise --
lint '*.sh' shellcheck --format gcc --
lint '*.y*ml' yamllint --format parsable --
lint '*.[jt]s' oxlint --format unix --
lint '*.[jt]sx' oxlint --format unix --
# Go is checked by package, so the names of the files are left unused.
if command -v go > /dev/null; then lint '*.go' sh -c 'go vet ./...' | sed 's/^sh:/go vet:/'; else lint '*.go' go; fi
