#!/bin/sh
# Usage: check.sh [URL...]. Exits with 0 if all is well, 1 for a warning and 2 for something critical.
export LC_ALL=C
warn=${WARN_PERCENT:-85} crit=${CRIT_PERCENT:-95}

# grade VALUE WARN CRIT TEXT
grade() {
  awk -v v="$1" -v w="$2" -v c="$3" 'BEGIN { printf "%s ", (v + 0 >= c ? "CRIT" : v + 0 >= w ? "WARN" : "OK") }'
  printf '%s\n' "$4"
}

resources() {
  cpus=$(getconf _NPROCESSORS_ONLN)
  read -r one five fifteen _ < /proc/loadavg
  grade "$five" "$((cpus * 3 / 2 + 1))" "$((cpus * 3))" "load: $one $five $fifteen on $cpus CPUs"
  used=$(awk '/^MemTotal/ { t = $2 } /^MemAvailable/ { a = $2 } END { printf "%.0f", 100 - 100 * a / t }' /proc/meminfo)
  grade "$used" "$warn" "$crit" "memory: $used% in use"
  awk '/^SwapTotal/ { t = $2 } /^SwapFree/ { f = $2 } END { if (t) printf "INFO swap: %d of %d MiB in use\n", (t - f) / 1024, t / 1024 }' /proc/meminfo
  awk '$1 == "oom_kill" && $2 > 0 { print "INFO killed for memory: " $2 " processes since boot" }' /proc/vmstat
  for kind in cpu io memory; do
    stalled=$(sed -n 's/^some.* avg60=\([0-9.]*\).*/\1/p' "/proc/pressure/$kind" 2> /dev/null)
    [ -z "$stalled" ] || grade "$stalled" 25 60 "$kind pressure: work waited for $stalled% of the last minute"
  done
  awk '{ printf "INFO up for %.1f days\n", $1 / 86400 }' /proc/uptime
}

# disks LABEL DF_FLAG lists each device once, and leaves out images, which are always full.
disks() {
  df -P "$2" 2> /dev/null | awk 'NR > 1 && $5 ~ /^[0-9]+%$/ && $1 !~ /^(tmpfs|devtmpfs|udev|efivarfs|\/dev\/loop)/ && !seen[$1]++ { print $5 + 0, $4, $6 }' |
    while read -r used free mount; do grade "$used" "$warn" "$crit" "$1: $mount is $used% full, $free free"; done
}

services() {
  if failed=$(systemctl list-units --state=failed --no-legend --plain 2> /dev/null); then
    printf '%s\n' "$failed" | awk 'NF { n++; print "CRIT failed service: " $1 } END { if (!n) print "OK no service has failed" }'
  else
    echo "SKIP services: systemd cannot be asked from here"
  fi
  if [ -d /var/log ] && top=$(ps -eo pcpu=,pmem=,pid=,comm= --sort=-pcpu 2> /dev/null); then
    printf '%s\n' "$top" | awk 'NR <= 5 { printf "INFO process %s (%s): %s%% CPU, %s%% memory\n", $4, $3, $1, $2 }'
  else
    echo "SKIP processes and other disks: they cannot be seen from here"
  fi
}

endpoint() {
  if ! answer=$(curl -sSL -o /dev/null --max-time 15 -w '%{http_code} %{time_total}' --url "$1" 2>&1); then
    printf 'CRIT %s: %s\n' "$1" "$(printf '%s' "$answer" | head -n 1)"
  elif [ "${answer% *}" -ge 400 ]; then
    grade "${answer% *}" 400 500 "$1: status ${answer% *}"
  else
    grade "${answer#* }" 2 10 "$1: status ${answer% *} in ${answer#* } s"
  fi
}

{
  resources
  disks disk -h
  disks inodes -i
  services
  for url; do endpoint "$url"; done
} | awk '{ print } $1 == "WARN" && !worst { worst = 1 } $1 == "CRIT" { worst = 2 } END { exit worst }'
