#!/usr/bin/env bash
# Imports what the real perf prints, in each of its forms, of a job with a known number of faults.
source tests/e2e/collector.sh
need_command perf
perf stat -e page-faults true 2>/dev/null || skip "perf cannot count here"

# It maps pages one by one, so that huge pages play no part. Its sleep dwarfs the time that perf
# takes to start and stop the counters.
cat >"$TMP/job.py" <<'END'
import mmap, time
time.sleep(0.1)
for _ in range(5000):
    with mmap.mmap(-1, 1) as page:
        page[0] = 1
END
job=("$(python3 -c 'import sys; print(sys.executable)')" -S "$TMP/job.py")
faults=$("${job[0]}" -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt)' "${job[@]}")

# count OPTION... COMMAND...: leaves the report in $TMP/report.json.
count() {
    LOCPATH=$TMP LC_ALL=$locale perf stat -o "$TMP/perf.txt" -e task-clock,page-faults,duration_time "$@"
    "$PFBPF" import --force -o "$TMP/run.pfdb" "$TMP/perf.txt" 2>"$TMP/said"
    expect_no_match 'skipped|guess|left out' "$TMP/said"
    "$PFBPF" report "$TMP/run.pfdb" --json >"$TMP/report.json"
}

# expect_job WHAT PATH
expect_job() {
    expect_json "[.cgroups[].path] == [\"$2\"]" "$TMP/report.json"
    expect_near "$locale $1" "$(jq '.cgroups[0].counters.page_faults' "$TMP/report.json")" "$faults" 0.03
    expect_json '.cgroups[0] | .counters.cpu_ns > 1e6 and .metrics.cpus.value < 1.1' "$TMP/report.json"
}

locales=(C)
for locale in de_DE fr_FR en_IN; do
    if localedef -i $locale -f UTF-8 "$TMP/$locale.UTF-8" 2>/dev/null; then
        locales+=("$locale.UTF-8")
    else
        echo "skipped: $locale, for want of the locales package"
    fi
done
formats=(--big-num '-x,' '-x;')
perf stat -j -e page-faults true 2>/dev/null && formats+=(-j)

for locale in "${locales[@]}"; do
    for format in "${formats[@]}"; do
        count "$format" "${job[@]}"
        expect_job "$format" /
    done
done

locale=${locales[-1]}
mkdir "$CG/job"
# shellcheck disable=SC2016 # for the inner shell
in_cgroup=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CG/job" "${job[@]}")
for format in "${formats[@]}"; do
    for options in '-r 2' '-I 20'; do
        read -ra words <<<"$options"
        count "$format" "${words[@]}" "${job[@]}"
        expect_job "$format $options" /
    done

    # Whole CPUs' clocks run all the time, and others' faults count too.
    for option in -A --per-socket --per-core; do
        count "$format" -a -I 50 $option "${job[@]}"
        expect_json ".cgroups[0].counters.page_faults >= 5000" "$TMP/report.json"
        expect_near "$format $option" "$(jq '.cgroups[0].metrics.cpus.value' "$TMP/report.json")" \
            "$(getconf _NPROCESSORS_ONLN)" 0.5
    done

    if perf stat -a -e page-faults --for-each-cgroup "${CG_PATH#/}/job" true 2>/dev/null; then
        count "$format" -a -I 50 --for-each-cgroup "${CG_PATH#/}/job" "${in_cgroup[@]}"
        expect_job "$format --for-each-cgroup" "$CG_PATH/job"
    else
        echo "skipped: cgroups, as perf's controller is not on cgroup v2"
    fi
done
