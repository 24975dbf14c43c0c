#!/bin/sh
set -eu
[ $# -ge 2 ] || { echo "usage: sonar.sh projects|gate|metrics|issues|hotspots|files|get SUBJECT [key=value]..." >&2; exit 2; }
action=$1 subject=$2 server=${SONAR_HOST_URL:?}
shift 2
body=$(mktemp)
trap 'rm "$body"' EXIT

get() {
  url="${server%/}/api/$1"
  shift
  for field; do
    set -- "$@" --data-urlencode "$field"
    shift
  done
  # Every version takes the token as a user name. On stdin, it stays out of the process list.
  status=$(printf 'user = "%s:"\n' "${SONAR_TOKEN:?}" | curl -sS --config - --get --retry 2 --max-time 60 -o "$body" -w '%{http_code}' "$@" --url "$url")
  [ "$status" -lt 300 ] || { echo "SonarQube answered $status: $(head -c 1000 "$body")" >&2; exit 1; }
}

# shellcheck disable=SC2016 # These are jq's.
show() {
  jq -r 'def total: "\(.paging.total) in all";
    def place: (.project | length) as $n | "\(.component[$n + 1:]):\(.line // 1)";
    def measured: .value // .period.value // .periods[0].value;'"$1" "$body"
}

case $action in
  projects)
    get components/search qualifiers=TRK "q=$subject" "$@"
    show 'total, (.components[] | "\(.key)\t\(.name)")' ;;
  gate)
    get qualitygates/project_status "projectKey=$subject" "$@"
    show '.projectStatus | .status, (.conditions[]? | "\(.status)\t\(.metricKey) is \(.actualValue); fails if \(.comparator) \(.errorThreshold)")' ;;
  metrics)
    get measures/component "component=$subject" "$@" \
      metricKeys=ncloc,bugs,vulnerabilities,code_smells,security_hotspots,coverage,new_coverage,duplicated_lines_density,cognitive_complexity,sqale_index
    show '.component.measures[] | "\(.metric)\t\(measured)"' ;;
  issues)
    # Version 10.2 renamed this parameter and the one for hotspots, and still takes the old names.
    get issues/search "componentKeys=$subject" resolved=false s=SEVERITY asc=false "$@"
    show 'total, (.issues[] | "\(place)\t\(.severity) \(.type) \(.rule)\t\(.message)")' ;;
  hotspots)
    get hotspots/search "projectKey=$subject" status=TO_REVIEW "$@"
    show 'total, (.hotspots[] | "\(place)\t\(.vulnerabilityProbability) \(.ruleKey)\t\(.message)")' ;;
  files)
    metric=${1:?name a metric}
    shift
    case $metric in new_*) set -- s=metricPeriod metricPeriodSort=1 "$@" ;; *) set -- s=metric "$@" ;; esac
    get measures/component_tree "component=$subject" "metricKeys=$metric" "metricSort=$metric" metricSortFilter=withMeasuresOnly qualifiers=FIL asc=false ps=20 "$@"
    show '.components[] | "\(.measures[0] | measured)\t\(.path)"' ;;
  get)
    get "$subject" "$@"
    cat "$body" ;;
  *) echo "sonar.sh cannot $action" >&2; exit 2 ;;
esac
