/* Spends most of its CPU time in one function and some in another. Usage: hot_function MS */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static volatile uint64_t sink;

/* Each step waits for a multiplication, so it takes as long in both functions on any CPU. */
static inline __attribute__((always_inline)) void burn(uint64_t steps)
{
    uint64_t value = sink;

    for (uint64_t i = 0; i < steps; i++)
        value = value * value + i;
    sink = value;
}

static __attribute__((noinline)) void burn_most(void)
{
    burn(800000);
}

static __attribute__((noinline)) void burn_some(void)
{
    burn(200000);
}

int main(int argc, char **argv)
{
    clock_t end = (argc > 1 ? strtol(argv[1], NULL, 10) : 500) * (CLOCKS_PER_SEC / 1000);

    while (clock() < end) {
        burn_most();
        burn_some();
    }
    return 0;
}
