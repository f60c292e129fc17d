#include "keyspace/keyspace.h"

#include "keyspace/reclaim.h"
#include "tests/unit/keyspace/store.h"

enum {
    KEYS = 3000,
    VALUE_MAX = 6000
};

struct value {
    bool stored;
    int64_t deadline;
    struct buffer bytes;
};

/* A primary, a replica that is fed only its records, and a naive model of what both must store. */
static struct {
    struct random random;
    struct store primary, replica;
    struct memory memory;
    struct value model[STORE_DATABASES][KEYS];
} world;

static struct keyspace *const primary = &world.primary.keyspace, *const replica = &world.replica.keyspace;

static void begin(void) {
    world.random = seeded_random();
    store_open(&world.primary, &world.random, true);
    store_open(&world.replica, &world.random, false);
    for (size_t database = 0; database < STORE_DATABASES; database++)
        for (size_t i = 0; i < KEYS; i++)
            world.model[database][i] = (struct value){.bytes.memory = &world.memory};
}

static void forget(struct value *value) {
    buffer_release(&value->bytes);
    *value = (struct value){.bytes = value->bytes};
}

static void forget_database(size_t database) {
    for (size_t i = 0; i < KEYS; i++) forget(&world.model[database][i]);
}

static void finish(void) {
    for (size_t database = 0; database < STORE_DATABASES; database++) forget_database(database);
    store_close(&world.primary);
    store_close(&world.replica);
}

static bool is_living(const struct value *value) {
    return value->stored && (value->deadline == 0 || value->deadline >= primary->now.ms);
}

static void expect_entry(const struct entry *entry, const struct value *value, bool present) {
    assert_int_equal(entry != NULL, present);
    if (!entry) return;
    assert_slice_equal(entry_value(entry), buffer_slice(&value->bytes));
    assert_int_equal(entry_deadline(entry).ms, value->deadline);
}

static void count_entry(void *count, struct entry *entry) {
    assert_false(entry_is_dead(entry, primary->now));
    ++*(size_t *)count;
}

static void expect_store_matches_model(struct store *store, uint16_t database) {
    size_t stored = 0, living = 0, scanned = 0, deadline_count = 0;
    int64_t deadline_sum = 0;
    for (size_t i = 0; i < KEYS; i++) {
        const struct value *value = &world.model[database][i];
        expect_entry(store_stored(store, database, i), value, value->stored);
        stored += value->stored;
        living += is_living(value);
        deadline_count += value->deadline != 0;
        deadline_sum += value->deadline;
        if (value->deadline) assert_true(reclaim_earliest_deadline(&store->keyspace).ms <= value->deadline);
    }
    const struct database *actual = &store->keyspace.databases[database];
    assert_int_equal(actual->table.count, stored);
    assert_int_equal(actual->deadline_count, deadline_count);
    assert_true(actual->deadline_sum == deadline_sum);

    uint64_t cursor = 0;
    while ((cursor = keyspace_scan(&store->keyspace, database, cursor, 10, count_entry, &scanned))) continue;
    assert_int_equal(scanned, living);
}

/* Looks a key up on both nodes. Only the primary may delete it. */
static struct value *find(uint16_t database, size_t number, struct item *item) {
    struct value *value = &world.model[database][number];
    expect_entry(store_get(&world.replica, database, number), value, is_living(value));
    assert_int_equal(world.replica.records.length, 0);
    if (!is_living(value)) forget(value);
    struct key key = store_key(&world.primary, database, number);
    expect_entry(keyspace_find(primary, key, ACCESS_WRITE, item), value, value->stored);
    return value;
}

static struct shard_time random_deadline(void) {
    if (one_in(&world.random, 2)) return NO_DEADLINE;
    return (struct shard_time){primary->now.ms + (int64_t)random_below(&world.random, 300)};
}

static void splice_model(struct value *value, size_t offset, struct slice bytes) {
    while (value->bytes.length < offset + bytes.length) buffer_append(&value->bytes, SLICE("\0"));
    if (bytes.length > 0) memcpy(value->bytes.data + offset, bytes.data, bytes.length);
    value->stored = true;
}

static void rename_at_random(struct item *item, struct value *value) {
    size_t number = random_below(&world.random, KEYS);
    struct value *target = &world.model[item->key.database][number];
    char name[16];
    snprintf(name, sizeof name, "%zu", number);
    keyspace_rename(primary, item, keyspace_key(primary, item->key.database, slice_of(name)));

    struct value moved = *value;
    *value = (struct value){.bytes.memory = &world.memory};
    forget(target);
    *target = moved;
}

/* Returns whether the item may be used again. */
static bool mutate_at_random(struct item *item, struct value *value) {
    char space[VALUE_MAX];
    size_t length = random_below(&world.random, one_in(&world.random, 100) ? VALUE_MAX : 40);
    struct slice bytes = random_bytes(&world.random, space, length);
    struct shard_time deadline = random_deadline();
    switch (random_below(&world.random, value->stored ? 7 : 4)) {
    case 3: {
        size_t offset = random_below(&world.random, value->bytes.length + 10);
        keyspace_splice(primary, item, offset, bytes, CAUSE_APPEND);
        splice_model(value, offset, bytes);
        break;
    }
    case 4:
        keyspace_set_deadline(primary, item, deadline, CAUSE_COMMAND);
        value->deadline = deadline.ms;
        break;
    case 5:
        keyspace_delete(primary, item, CAUSE_COMMAND);
        forget(value);
        break;
    case 6: rename_at_random(item, value); return false;
    default:
        keyspace_set(primary, item, bytes, deadline, CAUSE_COMMAND);
        *value = (struct value){true, deadline.ms, value->bytes};
        value->bytes.length = 0;
        buffer_append(&value->bytes, bytes);
    }
    expect_entry(item->entry, value, value->stored);
    return true;
}

static void sweep(void) {
    while (!reclaim_dead(primary, 100)) continue;
    for (size_t database = 0; database < STORE_DATABASES; database++)
        for (size_t i = 0; i < KEYS; i++)
            if (!is_living(&world.model[database][i])) forget(&world.model[database][i]);
}

static void take_random_step(void) {
    uint16_t database =
        (uint16_t)(one_in(&world.random, 2) ? 0 : random_below(&world.random, STORE_DATABASES));
    if (one_in(&world.random, 20)) replica->now.ms = ++primary->now.ms;
    if (one_in(&world.random, 500)) heap_collect(&primary->heap);
    if (one_in(&world.random, 2000)) {
        sweep();
    } else if (one_in(&world.random, 10000)) {
        keyspace_flush(primary, database);
        forget_database(database);
    } else {
        struct item item;
        struct value *value = find(database, random_below(&world.random, KEYS), &item);
        while (mutate_at_random(&item, value) && one_in(&world.random, 4)) continue;
    }
    store_replicate(&world.primary, &world.replica);
}

TEST(a_primary_and_a_replica_of_its_records_both_follow_the_model) {
    begin();
    for (int round = 1; round <= 20; round++) {
        for (int step = 0; step < 3000; step++) take_random_step();
        if (round == 12) {
            keyspace_flush_all(primary, CAUSE_COMMAND);
            for (size_t database = 0; database < STORE_DATABASES; database++) forget_database(database);
            store_replicate(&world.primary, &world.replica);
        }
        for (uint16_t database = 0; database < STORE_DATABASES; database++) {
            expect_store_matches_model(&world.primary, database);
            expect_store_matches_model(&world.replica, database);
        }
    }
    assert_true(primary->counters.expired > 1000);
    finish();
}

TEST(a_replica_hides_a_dead_key_and_keeps_it_until_the_primary_deletes_it) {
    begin();
    store_set(&world.primary, 0, 1, STORE_START_MS);
    store_replicate(&world.primary, &world.replica);
    assert_non_null(store_get(&world.replica, 0, 1));

    replica->now.ms = ++primary->now.ms;
    assert_null(store_get(&world.replica, 0, 1));
    assert_null(keyspace_random(replica, 0));
    assert_int_equal(keyspace_count(replica), 1);

    assert_null(store_get(&world.primary, 0, 1));
    struct slice records = buffer_slice(&world.primary.records);
    struct change change;
    assert_true(change_decode(&records, &change));
    assert_true(change.kind == CHANGE_DEL && change.cause == CAUSE_EXPIRED && records.length == 0);
    store_replicate(&world.primary, &world.replica);
    assert_int_equal(keyspace_count(replica), 0);
    finish();
}

TEST(a_key_renamed_to_itself_stays) {
    begin();
    store_set(&world.primary, 0, 1, STORE_START_MS);
    struct item item;
    keyspace_find(primary, store_key(&world.primary, 0, 1), ACCESS_WRITE, &item);
    keyspace_rename(primary, &item, keyspace_key(primary, 0, SLICE("1")));
    store_replicate(&world.primary, &world.replica);
    assert_non_null(store_get(&world.primary, 0, 1));
    assert_non_null(store_get(&world.replica, 0, 1));
    finish();
}

TEST(a_random_key_may_be_any_living_one_and_never_a_dead_one) {
    begin();
    assert_null(keyspace_random(primary, 0));
    for (size_t i = 0; i < KEYS; i++) store_set(&world.primary, 0, i, i < 20 ? 0 : STORE_START_MS);
    primary->now.ms++;
    unsigned drawn = 0;
    for (int round = 0; round < 2000; round++) {
        const struct entry *entry = keyspace_random(primary, 0);
        size_t number = entry ? key_number(entry_key(entry)) : KEYS;
        assert_in_range(number, 0, 19);
        drawn |= 1U << number % 20;
    }
    assert_int_equal(drawn, (1U << 20) - 1);
    finish();
}

TEST(reads_and_peeks_count_as_hits_and_misses_but_writes_do_not) {
    begin();
    store_set(&world.primary, 0, 1, 0);
    for (enum access access = ACCESS_READ; access <= ACCESS_WRITE; access++)
        for (size_t number = 1; number <= 3; number++)
            keyspace_find(primary, store_key(&world.primary, 0, number), access, &(struct item){0});
    assert_int_equal(primary->counters.hits, 2);
    assert_int_equal(primary->counters.misses, 4);
    finish();
}

TEST(flushed_keys_vanish_at_once_and_their_memory_follows_in_slices) {
    begin();
    size_t used_when_empty = primary->heap.used, slices = 0;
    for (size_t i = 0; i < 10000; i++) store_set(&world.primary, 1, i, 0);
    keyspace_flush(primary, 1);
    assert_int_equal(keyspace_count(primary), 0);
    while (heap_collect(&primary->heap)) slices++;
    assert_in_range(slices, 10, 20);
    assert_int_equal(primary->heap.used, used_when_empty);

    for (size_t i = 0; i < 100; i++) {
        store_set(&world.primary, 1, i, 0);
        keyspace_flush_all(primary, CAUSE_COMMAND);
        assert_int_equal(primary->heap.used, used_when_empty);
    }
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_primary_and_a_replica_of_its_records_both_follow_the_model),
        cmocka_unit_test(a_replica_hides_a_dead_key_and_keeps_it_until_the_primary_deletes_it),
        cmocka_unit_test(a_key_renamed_to_itself_stays),
        cmocka_unit_test(a_random_key_may_be_any_living_one_and_never_a_dead_one),
        cmocka_unit_test(reads_and_peeks_count_as_hits_and_misses_but_writes_do_not),
        cmocka_unit_test(flushed_keys_vanish_at_once_and_their_memory_follows_in_slices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
