# The call comes as JSON on stdin. Exit code 2 blocks it, with stderr as the reason.
if grep -qF 'git push --force'; then
  echo "Force-pushing is not allowed." >&2
  exit 2
fi
