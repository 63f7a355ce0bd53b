#!/usr/bin/env bash
# Blame on 57 seeded random hosts of the simulator: three of each of 19 stories, with bursts, ramps,
# several culprits, second devices and false leads. The truth comes from playing each host again
# without each tenant. It is simulated, and takes about a minute. docs/accuracy.md has the figures.
source tests/e2e/lib.sh

"$BUILD/tests/bench/random_hosts" 57 1000
