#!/bin/sh
# Refuses the git commands that destroy work. It catches slips, and is no defence against a model that hides them.
# The call comes as JSON on standard input. Exit code 2 blocks it, with standard error as the reason.
call=$(cat)

refuse() {
  if printf '%s' "$call" | grep -Eq "git [^;&|]*$1"; then
    echo "$2" >&2
    exit 2
  fi
}

refuse 'push[^;&|]* (--force|-[a-z]*f)([ ";&|\\]|$)' "A forced push can erase other people's commits. Use --force-with-lease."
refuse 'reset[^;&|]* --hard' "A hard reset discards uncommitted work. Use git stash, or git reset --keep."
refuse 'clean[^;&|]* (--force|-[a-z]*f)' "git clean deletes files for good. Use git stash --include-untracked."
