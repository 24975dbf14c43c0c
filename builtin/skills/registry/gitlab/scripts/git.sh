#!/bin/sh
# Runs git with GITLAB_TOKEN as the password for the GitLab server, and for no other.
server=${GITLAB_URL:-https://gitlab.com}
# shellcheck disable=SC2016 # git's own shell fills in the token.
helper='!f() { echo username=oauth2; echo "password=$GITLAB_TOKEN"; }; f'
GIT_TERMINAL_PROMPT=0 exec git -c credential.helper= -c "credential.${server%/}.helper=$helper" "$@"
