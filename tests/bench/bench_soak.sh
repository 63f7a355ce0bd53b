# shellcheck shell=bash
# `record --tasks --listen --influx` for SOAK_S seconds (default 1800), while 20 cgroups a second
# are made, used and removed under new names, /metrics is scraped each second, and history is rolled
# up and expires within minutes. The first third is left for caches to fill. Then each process's
# greatest anonymous memory and descriptor count in the last third are set beside the middle third's.
# The whole host is recorded, so nothing else should make many cgroups meanwhile.
source tests/e2e/collector.sh
source tests/e2e/servers.sh
need_command influxd

length=${SOAK_S:-1800}
port=$(free_port)
start_influx
influxql 'CREATE DATABASE pfbpf' >/dev/null
start_recorder soak --tasks --append --keep 30s,5s:2m,30s:8m --listen "$port" --influx "$INFLUX"
read -ra processes <<<"$RECORDER $(cat "/proc/$RECORDER/task/$RECORDER/children")"
wait_for 60 answers "127.0.0.1:$port/healthz"

rounds=0
SECONDS=0
while [ "$SECONDS" -lt "$length" ]; do
    round=$CG/round-$((++rounds))
    mkdir "$round"
    "$WORKLOAD" churn 20 "$round" >/dev/null
    rmdir "$round"
    answers "127.0.0.1:$port/metrics"
    for pid in "${processes[@]}"; do
        printf '{"third": %d, "name": "%s", "kb": %d, "fds": %d}\n' $((3 * SECONDS / (length + 2))) \
            "$(cat "/proc/$pid/comm")" "$(status_of "$pid" RssAnon)" "$(descriptors_of "$pid")"
    done >>"$TMP/samples"
    sleep 0.9
done
stop_recorder soak

echo "$length s, $((20 * rounds)) cgroups, $rounds scrapes; the recording ended at $(du -k "$TMP/soak.db" | cut -f 1) kB"
jq -s 'def most(third; f): map(select(.third == third) | f) | max;
    group_by(.name) | map({name: .[0].name, kb: [most(1; .kb), most(2; .kb)], fds: [most(1; .fds), most(2; .fds)]})' \
    "$TMP/samples" >"$TMP/growth.json"
jq -r '.[] | "\(.name): \(.kb[0]) then \(.kb[1]) kB, \(.fds[0]) then \(.fds[1]) descriptors"' "$TMP/growth.json"
echo "target: no growth, within 5% and the 2 descriptors that a sample may catch in passing"
expect_json 'all(.[]; .kb[1] <= 1.05 * .kb[0] and .fds[1] <= .fds[0] + 2)' "$TMP/growth.json"
