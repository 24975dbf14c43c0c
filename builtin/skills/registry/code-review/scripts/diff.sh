#!/bin/sh
# Usage: diff.sh BASE [HEAD]. Shows what HEAD changes, with each line's old and new number.
set -eu
changes=$(git -c core.quotePath=false diff --no-color --no-ext-diff --no-prefix --find-renames "${1:?name the base commit}...${2:-HEAD}" --)
printf '%s\n' "$changes" | awk '
  /^diff --git / { inside = 0; print "" }
  /^@@ / { inside = 1; old = -$2; new = $3 + 0; print; next }
  !inside { if (/^(---|\+\+\+|rename|Binary|new mode) /) print; next }
  /^\+/ { printf "%6s %6d %s\n", ".", new++, $0 }
  /^-/ { printf "%6d %6s %s\n", old++, ".", $0 }
  /^ / { printf "%6d %6d %s\n", old++, new++, $0 }
'
