/* Spends most of its CPU time in one function and some in another. Usage: hot_function MS */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static volatile uint64_t sink;

static __attribute__((noinline)) void burn_most(void)
{
    for (uint64_t i = 0; i < 800000; i++)
        sink = sink * 3 + i;
}

static __attribute__((noinline)) void burn_some(void)
{
    for (uint64_t i = 0; i < 200000; i++)
        sink = sink * 5 + i;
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
