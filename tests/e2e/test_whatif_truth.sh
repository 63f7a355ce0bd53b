#!/usr/bin/env bash
# What-ifs and pairs against the simulator run again with the change made; see rerun.c. A prediction
# "matters" if it or the truth is a change of 10% or more.
source tests/e2e/lib.sh

# score LEAST_SHARE SCENARIO...: that share of the predictions that matter is within 20%, each kind of
# change is among them, and nobody is blamed for 10% who costs under 4%.
score() {
    local least=$1
    shift
    "$TOOLS/rerun" 1 "$@" | awk -F'\t' -v least="$least" '
        function distance(a, b) { return a > b ? a - b : b - a }
        $2 == "pair" && $5 >= 1.1 && $6 < 1.04 { print "falsely blamed:", $0; blamed++ }
        distance($5, 1) >= 0.1 || distance($6, 1) >= 0.1 {
            count++
            kinds += !seen[$2]++
            error = distance($5 / $6, 1)
            sum += error
            if (error > worst) worst = error
            if (error > 0.2) { print "off by more than 20%:", $0; missed++ }
        }
        END {
            printf "%d of %d that matter are within 20%%; mean error %.1f%%, worst %.1f%%; %d in all\n",
                count - missed, count, 100 * sum / count, 100 * worst, NR
            exit blamed || kinds < 5 || count - missed < least * count
        }'
}

echo "The paper's cases 1 to 5:"
score 1 case1 case2 case3 case4 case5
echo "The others:"
score 0.9 incident healthy cxl-writer dram-bandwidth llc-eviction demoted own-phase throttled \
    two-nodes two-culprits remote-dram case6 case7
