/* keyspace_test.c replays every kind of record against a model. These are the remaining cases. */
#include "keyspace/replay.h"

#include "tests/unit/keyspace/store.h"

static struct store primary, replica;

static void begin(void) {
    struct random random = seeded_random();
    store_open(&primary, &random, true);
    store_open(&replica, &random, false);
}

static void finish(void) {
    store_close(&primary);
    store_close(&replica);
}

static bool replica_accepts(struct change change) {
    primary.records.length = 0;
    change_encode(&primary.records, &change);
    return replay_apply(&replica.keyspace, buffer_slice(&primary.records));
}

static void encode_entry(void *database, struct entry *entry) {
    replay_encode_whole(entry, (struct key){entry_key(entry), .database = *(uint16_t *)database},
                        &primary.records);
}

TEST(a_copy_by_ranges_rebuilds_every_key_dead_ones_included) {
    begin();
    for (size_t i = 0; i < 5000; i++)
        store_set(&primary, (uint16_t)(i % STORE_DATABASES), i, i % 2 ? STORE_START_MS + (int64_t)i : 0);
    replica.keyspace.now.ms = primary.keyspace.now.ms += 2500;

    primary.records.length = 0;
    for (uint16_t database = 0; database < STORE_DATABASES; database++) {
        uint64_t cursor = 0;
        while ((cursor = replay_scan(&primary.keyspace, database, cursor, encode_entry, &database))) continue;
    }
    store_replicate(&primary, &replica);

    assert_int_equal(keyspace_count(&replica.keyspace), 5000);
    assert_int_equal(digest_of_keyspace(&replica.keyspace), digest_of_keyspace(&primary.keyspace));
    finish();
}

TEST(a_record_applies_to_a_key_that_the_replica_thinks_dead) {
    begin();
    replica.keyspace.now.ms += 10;
    struct key key = {SLICE("1")};
    assert_true(replica_accepts((struct change){CHANGE_SET, .key = key, .number = STORE_START_MS}));
    assert_null(store_get(&replica, 0, 1));
    assert_true(
        replica_accepts((struct change){CHANGE_PEXPIREAT, .key = key, .number = STORE_START_MS + 20}));
    assert_non_null(store_get(&replica, 0, 1));
    finish();
}

TEST(a_record_that_cannot_apply_is_refused_and_changes_nothing) {
    begin();
    struct key absent = {SLICE("absent")};
    assert_false(replica_accepts((struct change){CHANGE_DEL, .key = absent}));
    assert_false(replica_accepts((struct change){CHANGE_PEXPIREAT, .key = absent, .number = 1}));
    assert_false(replica_accepts((struct change){CHANGE_RENAME, .key = absent, .value = SLICE("new")}));
    assert_false(replica_accepts((struct change){CHANGE_PREPARE_COPY, .key = absent}));
    assert_false(replica_accepts((struct change){CHANGE_COPY, .key = absent, .value = SLICE("absent")}));
    assert_false(replica_accepts((struct change){CHANGE_TOUCH, .key = absent}));
    assert_false(replica_accepts((struct change){CHANGE_SET, .key.database = STORE_DATABASES}));
    assert_false(replica_accepts((struct change){CHANGE_FLUSHDB, .key.database = STORE_DATABASES}));
    assert_false(replay_apply(&replica.keyspace, SLICE("short")));
    assert_int_equal(keyspace_count(&replica.keyspace), 0);
    assert_int_equal(replica.records.length, 0);
    finish();
}

TEST(keys_that_a_replica_serves_look_used_on_the_primary) {
    begin();
    store_set(&primary, 1, 1, 0);
    store_set(&primary, 1, 2, 0);
    store_set(&primary, 1, 3, 0);
    assert_false(replay_touches(&primary.keyspace, buffer_slice(&primary.records)));
    store_replicate(&primary, &replica);

    struct buffer served = {.memory = &replica.memory};
    replica.keyspace.served = &served;
    replica.keyspace.now.ms = primary.keyspace.now.ms += 1000;
    store_get(&replica, 1, 1);
    size_t after_one_read = served.length;
    store_get(&replica, 1, 1);
    assert_int_equal(served.length, after_one_read);

    assert_true(replay_touches(&primary.keyspace, buffer_slice(&served)));
    assert_true(store_stored(&primary, 1, 1)->usage > store_stored(&primary, 1, 2)->usage);
    assert_int_equal(primary.records.length, 0);
    buffer_release(&served);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_by_ranges_rebuilds_every_key_dead_ones_included),
        cmocka_unit_test(a_record_applies_to_a_key_that_the_replica_thinks_dead),
        cmocka_unit_test(a_record_that_cannot_apply_is_refused_and_changes_nothing),
        cmocka_unit_test(keys_that_a_replica_serves_look_used_on_the_primary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
