#include "deploy/cli/drill/journal.h"

#include "tests/unit/support.h"

#define AT(ms) ((struct mono_time){MILLISECOND * (ms)})

static const struct mono_time never = {INT64_MAX};

static enum finding on_read(struct story story, int value, int64_t at_ms) {
    return judge(&story, &(struct sighting){value, AT(at_ms)});
}

static enum finding on_audit(struct story story, int value, int64_t at_ms) {
    return judge(&story, &(struct sighting){value, AT(at_ms), .is_audit = true});
}

TEST(an_acknowledged_write_that_the_audit_misses_is_lost) {
    struct story kept = {PLOT_KEPT, 1, {AT(10), never}},
                 overwritten = {PLOT_OVERWRITTEN, 2, {AT(10), AT(20)}};
    assert_int_equal(on_audit(kept, 1, 30), FINDING_NONE);
    assert_int_equal(on_audit(kept, VALUE_ABSENT, 30), FINDING_LOST_WRITE);
    assert_int_equal(on_audit(kept, VALUE_FOREIGN, 30), FINDING_LOST_WRITE);
    assert_int_equal(on_audit(overwritten, 2, 30), FINDING_NONE);
    assert_int_equal(on_audit(overwritten, 1, 30), FINDING_LOST_WRITE);
    assert_int_equal(on_audit((struct story){PLOT_DELETED, 1, {AT(10), never}}, VALUE_ABSENT, 30),
                     FINDING_LOST_WRITE);
}

TEST(a_key_that_outlives_its_delete_or_its_deadline_is_resurrected) {
    struct story deleted = {PLOT_DELETED, 2, {AT(10), AT(20)}},
                 expiring = {PLOT_EXPIRING, 1, {AT(10), never}};
    assert_int_equal(on_audit(deleted, VALUE_ABSENT, 30), FINDING_NONE);
    assert_int_equal(on_audit(deleted, 1, 30), FINDING_RESURRECTED_KEY);
    assert_int_equal(on_read(expiring, 1, 10 + SHORT_TTL / MILLISECOND), FINDING_NONE);
    assert_int_equal(on_read(expiring, 1, 20 + SHORT_TTL / MILLISECOND), FINDING_RESURRECTED_KEY);
}

TEST(a_read_is_stale_only_if_it_was_sent_after_the_acknowledgement) {
    struct story overwritten = {PLOT_OVERWRITTEN, 2, {AT(10), AT(20)}},
                 deleted = {PLOT_DELETED, 2, {AT(10), AT(20)}};
    assert_int_equal(on_read(overwritten, VALUE_ABSENT, 10), FINDING_NONE);
    assert_int_equal(on_read(overwritten, VALUE_ABSENT, 11), FINDING_STALE_READ);
    assert_int_equal(on_read(overwritten, 1, 20), FINDING_NONE);
    assert_int_equal(on_read(overwritten, 1, 21), FINDING_STALE_READ);
    assert_int_equal(on_read(deleted, 1, 20), FINDING_NONE);
    assert_int_equal(on_read(deleted, 1, 21), FINDING_STALE_READ);
}

TEST(eviction_excuses_a_missing_key_but_not_an_old_value) {
    struct story story = {PLOT_OVERWRITTEN, 2, {AT(10), AT(20)}};
    assert_int_equal(judge(&story, &(struct sighting){VALUE_ABSENT, AT(30), true, true}), FINDING_NONE);
    assert_int_equal(judge(&story, &(struct sighting){1, AT(30), true, true}), FINDING_LOST_WRITE);
}

enum {
    STEPS = 20000
};

/* A store whose replies get lost, and which may run such a write much later, or never. */
struct store {
    struct journal journal;
    struct random random;
    int values[STEPS];
    struct mono_time deadlines[STEPS];
    struct write delayed[STEPS];
    size_t delayed_count;
};

static void apply(struct store *store, struct write write, struct mono_time now) {
    store->values[write.key] = !write.is_second ? 1 : write.plot == PLOT_DELETED ? VALUE_ABSENT : 2;
    store->deadlines[write.key] = mono_add(now, write.plot == PLOT_EXPIRING ? SHORT_TTL : LONG_TTL);
}

static void take_write(struct store *store, struct mono_time now, bool drops_writes) {
    struct write write = journal_next_write(&store->journal, now);
    if (one_in(&store->random, 4)) {
        store->delayed[store->delayed_count++] = write;
    } else {
        if (!drops_writes || !one_in(&store->random, 50)) apply(store, write, now);
        journal_acknowledge(&store->journal, write, now);
    }
    if (store->delayed_count == 0 || !one_in(&store->random, 5)) return;
    struct write *late = &store->delayed[random_below(&store->random, store->delayed_count)];
    apply(store, *late, now);
    *late = store->delayed[--store->delayed_count];
}

static enum finding look(struct store *store, size_t key, struct mono_time now, bool is_audit) {
    int value = mono_before(now, store->deadlines[key]) ? store->values[key] : VALUE_ABSENT;
    return journal_judge(&store->journal, key, &(struct sighting){value, now, is_audit});
}

static void drill_store(bool drops_writes, size_t counts[FINDING_NONE + 1]) {
    struct store *store = memory_or_abort(calloc(1, sizeof *store));
    store->random = seeded_random();
    journal_init(&store->journal, random_next(&store->random));
    for (int64_t ms = 1; ms <= STEPS; ms++) {
        take_write(store, AT(ms), drops_writes);
        counts[look(store, journal_next_read(&store->journal), AT(ms), false)]++;
    }
    for (size_t key = 0; key < journal_key_count(&store->journal); key++) {
        enum finding finding = look(store, key, AT(STEPS + 1), true);
        counts[finding]++;
        assert_int_equal(look(store, key, AT(STEPS + 2), true), FINDING_NONE); /* Each counts once. */
    }
    journal_destroy(&store->journal);
    free(store);
}

TEST(writes_of_unknown_outcome_raise_no_alarm_whenever_they_land) {
    size_t counts[FINDING_NONE + 1] = {0};
    drill_store(false, counts);
    for (size_t i = 0; i < FINDING_NONE; i++) assert_int_equal(counts[i], 0);
}

TEST(a_store_that_drops_acknowledged_writes_trips_every_counter) {
    size_t counts[FINDING_NONE + 1] = {0};
    drill_store(true, counts);
    for (size_t i = 0; i < FINDING_NONE; i++) assert_true(counts[i] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_acknowledged_write_that_the_audit_misses_is_lost),
        cmocka_unit_test(a_key_that_outlives_its_delete_or_its_deadline_is_resurrected),
        cmocka_unit_test(a_read_is_stale_only_if_it_was_sent_after_the_acknowledgement),
        cmocka_unit_test(eviction_excuses_a_missing_key_but_not_an_old_value),
        cmocka_unit_test(writes_of_unknown_outcome_raise_no_alarm_whenever_they_land),
        cmocka_unit_test(a_store_that_drops_acknowledged_writes_trips_every_counter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
