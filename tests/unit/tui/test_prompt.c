#include "tests/unit/support/unit.h"
#include "user/tui/prompt.h"

#define MIDNIGHT_S INT64_C(1767225600)
#define START_NS ((MIDNIGHT_S + 3600) * PF_NS_PER_S)
#define SHOWN_NS ((MIDNIGHT_S + 7200) * PF_NS_PER_S)

/* Whole seconds from that midnight. */
static int64_t lands_at(const char *text, bool back)
{
    struct pf_error error;
    int64_t ns;

    assert_int_equal(pf_jump_parse(text, back, SHOWN_NS, START_NS, &ns, &error), 0);
    return ns / PF_NS_PER_S - MIDNIGHT_S;
}

static void test_a_distance_goes_in_the_key_s_direction(void **state)
{
    assert_int_equal(lands_at("", false), 7260);
    assert_int_equal(lands_at("", true), 7140);
    assert_int_equal(lands_at("90", true), 7110);
    assert_int_equal(lands_at("1h30m", false), 12600);
    assert_int_equal(lands_at(" 90s ", true), 7110);
}

static void test_a_time_of_day_is_the_nearest_that_way(void **state)
{
    assert_int_equal(lands_at("01:30:15", true), 5415);
    assert_int_equal(lands_at("1:30", true), 5400);
    assert_int_equal(lands_at("01:30:15z", false), 5415 + 86400);
    assert_int_equal(lands_at("23:00:00Z", true), -3600);
}

static void test_other_times_take_no_direction(void **state)
{
    assert_int_equal(lands_at("+5m", true), 3900);
    assert_int_equal(lands_at("Start ", false), 3600);
    assert_int_equal(lands_at("end", true), INT64_MAX / PF_NS_PER_S - MIDNIGHT_S);
    assert_int_equal(lands_at("2026-01-01T03:00:00Z", true), 10800);
}

static void test_nonsense_gets_examples(void **state)
{
    struct pf_error error;
    int64_t ns;

    assert_int_equal(pf_jump_parse("25:61", false, SHOWN_NS, START_NS, &ns, &error), -EINVAL);
    assert_contains(error.text, "'25:61' is no distance or time: try 90s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_distance_goes_in_the_key_s_direction),
        cmocka_unit_test(test_a_time_of_day_is_the_nearest_that_way),
        cmocka_unit_test(test_other_times_take_no_direction),
        cmocka_unit_test(test_nonsense_gets_examples),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
