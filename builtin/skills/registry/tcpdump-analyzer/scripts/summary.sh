#!/bin/sh
# Usage: summary.sh FILE. Summarises a capture, with tshark if it is installed and else with tcpdump.
set -eu
file=${1:?name the capture file}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export LC_ALL=C

# Either program fills "packets" with: time, source, port, destination, port, and S, SA or R for those TCP flags.
if command -v tshark > /dev/null; then
  tshark -n -r "$file" -T fields -E occurrence=f -e frame.time_epoch -e _ws.col.Source -e tcp.srcport -e _ws.col.Destination -e tcp.dstport -e tcp.flags.str \
    -e tcp.analysis.retransmission -e tcp.analysis.zero_window -e dns.flags.rcode -e dns.qry.name -e http.response.code -e http.time \
    -e tls.handshake.extensions_server_name -e tls.alert_message.desc -e http.authorization -e ftp.request.command 2> "$work/errors" |
    awk -F '\t' -v OFS='\t' '{ $6 = $6 ~ /R.*S|R[^A-Z]*$/ ? "R" : $6 ~ /A.*S/ ? "SA" : $6 ~ /S/ ? "S" : ""; $15 = $15 != "" || $16 == "PASS"; print }' > "$work/packets"
else
  echo "tshark is not installed, so loss, DNS, HTTP, TLS and logins are not examined."
  tcpdump -nn -tt -r - < "$file" 2> "$work/errors" | awk -v OFS='\t' '
    function end(s) { sub(/:$/, "", s); return ported && match(s, /\.[0-9]+$/) ? substr(s, 1, RSTART - 1) OFS substr(s, RSTART + 1) : s OFS }
    { for (i = 2; i < 6 && $i !~ /^IP6?$/; i++); }
    i < 6 { ported = $(i + 1) ~ /^([0-9]+\.[0-9]+\.[0-9]+\.[0-9]+|.*:.*)\.[0-9]+$/; flags = $(i + 4) == "Flags" ? $(i + 5) : ""
      print $1, end($(i + 1)), end($(i + 3)), (flags ~ /R/ ? "R" : flags ~ /S.*\./ ? "SA" : flags ~ /S/ ? "S" : "") }' > "$work/packets"
fi
grep -v -e '^reading from' -e '^Running as user' -e '^Warning: interface' "$work/errors" >&2 || true
[ -s "$work/packets" ] || { echo "No packets could be read." >&2; exit 1; }

# count HEADING PROGRAM counts the lines that an awk program prints, and shows the commonest.
count() {
  awk -F '\t' "$2" "$work/packets" | sort | uniq -c | sort -rn | awk -v heading="$1" 'NR == 1 { print "\n## " heading } NR <= 10 { print } END { if (NR > 10) print "and " NR - 10 " more" }'
}

awk -F '\t' 'NR == 1 { first = $1 } { last = $1 } END { printf "%d packets in %.1f s\n", NR, last - first }' "$work/packets"
# shellcheck disable=SC2016 # These are awk's.
{
  attempts='$6 == "S" && !(($2, $3, $4, $5) in state) { state[$2, $3, $4, $5] = "unanswered" }
    $6 ~ /SA|R/ && ($4, $5, $2, $3) in state && state[$4, $5, $2, $3] == "unanswered" { state[$4, $5, $2, $3] = $6 == "R" ? "refused" : "accepted" }
    END { for (key in state) if (state[key] == want) { split(key, k, SUBSEP); print k[1], "to", k[3], "port", k[4] } }'
  count "Packets" '{ print $2, "to", $4 }'
  for outcome in accepted refused unanswered; do count "Connections $outcome" "BEGIN { want = \"$outcome\" } $attempts"; done
  count "Tried 20 or more hosts or ports" '$6 == "S" && !seen[$2, $4, $5]++ { n[$2]++ } END { for (host in n) if (n[host] >= 20) for (i = 0; i < n[host]; i++) print host }'
  count "Retransmissions" '$7 != "" { print $2, "to", $4 }'
  count "Zero windows" '$8 != "" { print $2, "port", $3 }'
  count "DNS errors" '$9 > 0 { print $10, "code", $9 }'
  count "HTTP errors" '$11 >= 400 { print $2, "port", $3, "status", $11 }'
  count "HTTP answers that took over 1 s" '$12 > 1 { print $2, "port", $3 }'
  count "TLS server names" '$13 != "" { print $13 }'
  count "TLS alerts" '$14 != "" { print $2, "to", $4, "alert", $14 }'
  count "Logins in the clear (HTTP, FTP)" '$15 == 1 { print $2, "to", $4, "port", $5 }'
}
