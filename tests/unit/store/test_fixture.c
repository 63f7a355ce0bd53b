/* Every later build must read what the first one wrote. Never make the fixture again. */
#include "tests/unit/support/recording.h"
#include "tests/unit/support/unit.h"

#include <endian.h>
#include <zlib.h>

struct digest {
    unsigned long crc;
    size_t rows[PF_TABLE_COUNT];
    size_t facts;
    size_t snapshots;
};

static void add_number(struct digest *digest, uint64_t number)
{
    number = htole64(number);
    digest->crc = crc32_z(digest->crc, (const uint8_t *)&number, sizeof(number));
}

static void add_text(struct digest *digest, const char *text)
{
    if (text)
        digest->crc = crc32_z(digest->crc, (const uint8_t *)text, strlen(text));
}

static void add_row(struct digest *digest, const struct pf_row *row,
                    const struct pf_columns *columns)
{
    add_text(digest, row->entity->name);
    add_number(digest, (uint64_t)row->entity->id);
    add_number(digest, row->span_ns);
    for (size_t label = 0; label < PF_LABEL_COUNT; label++)
        add_text(digest, row->entity->labels[label]);
    for (size_t i = 0; i < columns->count; i++) {
        add_text(digest, columns->items[i].name);
        add_number(digest, row->counts[i].value);
        add_number(digest, row->counts[i].covered_ns);
        add_number(digest, row->counts[i].counted_ns);
    }
    for (size_t i = 0; i < row->fact_count; i++, digest->facts++) {
        add_text(digest, pf_facts[row->facts[i].kind].name);
        add_text(digest, row->facts[i].peer ? row->facts[i].peer->name : NULL);
        add_number(digest, (uint64_t)row->facts[i].key);
        add_number(digest, row->facts[i].value);
    }
}

/* Three sums of ten simulated seconds, a gap, and a snapshot with every kind of field. */
static void format_1_opens_whole(void **state)
{
    struct pf_source *source = recording_open("tests/fixtures/format-1.pfdb");
    struct pf_schema *rich = recording_rich_schema();
    struct pf_snapshot *snapshot;
    struct digest digest = {0};

    while ((snapshot = recording_next(source))) {
        add_number(&digest, (uint64_t)snapshot->begin_ns);
        add_number(&digest, snapshot->duration_ns);
        for (enum pf_table_id id = 0; id < PF_TABLE_COUNT; id++) {
            for (size_t i = 0; i < snapshot->tables[id].count; i++, digest.rows[id]++)
                add_row(&digest, snapshot->tables[id].rows[i],
                        &snapshot->schema->columns[pf_table_scope(id)]);
        }
        if (++digest.snapshots == 4)
            assert_memory_equal(&snapshot->schema->host, &rich->host, sizeof(rich->host));
        pf_snapshot_free(snapshot);
    }
    pf_source_free(source);
    pf_schema_unref(rich);
    assert_int_equal(digest.snapshots, 4);
    assert_memory_equal(digest.rows, ((size_t[]){21, 108, 16}), sizeof(digest.rows));
    assert_int_equal(digest.facts, 1842);
    assert_int_equal(digest.crc, 0x506d2034);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(format_1_opens_whole)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
