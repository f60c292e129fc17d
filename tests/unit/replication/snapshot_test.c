#include "replication/snapshot.h"

#include "keyspace/base/pack.h"
#include "tests/unit/keyspace/store.h"

enum {
    KEYS = 12000,
    LARGE_KEYS = 4,
    LARGE_MEMBERS = 1500,
    MEMBER_BYTES = 200,
};

static struct store primary, replica;
static struct snapshot snapshot;
static uint64_t sent;
static struct random generator;

static void observe(void *context, const struct change *change) {
    (void)context;
    if (snapshot.keyspace && snapshot.is_walking) snapshot_observe(&snapshot, change);
}

/* The two hash with different secrets. */
static void begin(void) {
    store_open(&primary, &generator, true)->options.observe = observe;
    store_open(&replica, &generator, false);
    snapshot = (struct snapshot){0};
    sent = 0;
}

static void send_queue(void) {
    while (sent < snapshot.queue.end) {
        struct slice records = backlog_read(&snapshot.queue, sent);
        assert_true(replay_apply(&replica.keyspace, records));
        sent += records.length;
    }
    replica.records.length = 0;
    backlog_trim(&snapshot.queue, 0, sent);
}

static void check_copy_and_finish(void) {
    send_queue();
    assert_int_equal(keyspace_count(&replica.keyspace), keyspace_count(&primary.keyspace));
    assert_int_equal(digest_of_keyspace(&replica.keyspace), digest_of_keyspace(&primary.keyspace));
    snapshot_destroy(&snapshot);
    store_close(&primary);
    store_close(&replica);
}

static bool find(uint16_t database, size_t number, struct item *item) {
    return keyspace_find(&primary.keyspace, store_key(&primary, database, number), ACCESS_WRITE, item);
}

static struct shard_time some_deadline(void) {
    int64_t lifetime = (int64_t)random_below(&generator, 100);
    return (struct shard_time){one_in(&generator, 2) ? 0 : primary.keyspace.now.ms + lifetime};
}

static void set(uint16_t database, size_t number, size_t length) {
    static char bytes[MIB];
    struct item item;
    find(database, number, &item);
    keyspace_set(&primary.keyspace, &item, random_bytes(&generator, bytes, length), some_deadline(),
                 CAUSE_COMMAND);
}

static void change_one_key(void) {
    struct keyspace *keyspace = &primary.keyspace;
    uint16_t database = (uint16_t)random_below(&generator, STORE_DATABASES);
    size_t number = random_below(&generator, KEYS), other = random_below(&generator, KEYS);
    char name[16];
    snprintf(name, sizeof name, "%zu", other);
    struct item item;
    find(database, other, &item); /* As RENAME does, so that a dead target goes first. */
    bool exists = find(database, number, &item);
    switch (random_below(&generator, exists ? 5 : 2)) {
    case 0: set(database, number, random_below(&generator, 100)); break;
    case 1: keyspace_splice(keyspace, &item, other % 100, slice_of(name), CAUSE_COMMAND); break;
    case 2: keyspace_set_deadline(keyspace, &item, some_deadline(), CAUSE_COMMAND); break;
    case 3: keyspace_delete(keyspace, &item, CAUSE_COMMAND); break;
    default:
        if (other != number)
            keyspace_rename(keyspace, &item, keyspace_key(keyspace, database, slice_of(name)));
    }
}

static void fill(uint16_t database) {
    for (size_t number = 0; number < KEYS; number++) set(database, number, random_below(&generator, 100));
}

static void thin_out(uint16_t database) {
    struct item item;
    for (size_t number = 0; number < KEYS; number++)
        if (!one_in(&generator, 16) && find(database, number, &item))
            keyspace_delete(&primary.keyspace, &item, CAUSE_COMMAND);
}

/* Mostly of the database that is being walked, whose table then splits or merges under the cursor. */
static void change_many_keys(void) {
    uint16_t database =
        one_in(&generator, 4) ? (uint16_t)random_below(&generator, STORE_DATABASES) : snapshot.database;
    switch (random_below(&generator, 16)) {
    case 0: keyspace_flush_all(&primary.keyspace, CAUSE_COMMAND); break;
    case 1: keyspace_flush(&primary.keyspace, database); break;
    case 2:
        keyspace_swap(&primary.keyspace, database, (uint16_t)random_below(&generator, STORE_DATABASES));
        break;
    case 3:
    case 4:
    case 5: thin_out(database); break;
    default: fill(database);
    }
}

TEST(changes_during_the_walk_rebuild_the_same_data) {
    generator = seeded_random();
    for (size_t trial = 0; trial < 15; trial++) {
        begin();
        for (uint16_t database = 0; database < STORE_DATABASES; database++) fill(database);
        snapshot_init(&snapshot, &primary.keyspace);
        for (snapshot_walk(&snapshot); snapshot.is_walking; snapshot_walk(&snapshot)) {
            if (one_in(&generator, 4)) change_many_keys();
            for (size_t count = random_below(&generator, 1000); count > 0; count--) change_one_key();
            primary.keyspace.now.ms++;
            if (one_in(&generator, 2)) send_queue();
        }
        check_copy_and_finish();
    }
}

TEST(among_large_values_a_step_stays_small) {
    generator = seeded_random();
    for (size_t length = 20 * KIB; length <= 320 * KIB; length *= 4) {
        begin();
        for (size_t number = 0; number < 16 * MIB / length; number++) set(1, number, length);
        snapshot_init(&snapshot, &primary.keyspace);
        while (snapshot.is_walking) {
            snapshot_walk(&snapshot);
            assert_in_range(snapshot.queue.end - sent, 0, BACKLOG_BLOCK_BYTES + MAX(256 * KIB, length) + KIB);
            /* The cursor now stops inside a bucket, with keys on both sides of it. */
            for (size_t count = 0; count < 3 && snapshot.is_walking; count++)
                set(1, random_below(&generator, 16 * MIB / length), length);
            send_queue();
        }
        check_copy_and_finish();
    }
}

static void edit_set(struct item *item, enum change_kind kind, size_t first, size_t count) {
    struct buffer names = {.memory = &primary.memory};
    for (size_t i = first; i < first + count; i++) {
        char name[MEMBER_BYTES] = "";
        snprintf(name, sizeof name, "%zu", i);
        pack_append(&names, (struct slice){name, sizeof name});
    }
    keyspace_edit(&primary.keyspace, item, (struct change){kind, CAUSE_NONE, .value = buffer_slice(&names)});
    buffer_release(&names);
}

static struct key some_large_key(void) {
    return store_key(&primary, (uint16_t)random_below(&generator, 2), random_below(&generator, LARGE_KEYS));
}

static void change_large_key(void) {
    struct keyspace *keyspace = &primary.keyspace;
    char name[16];
    struct item item, target;
    keyspace_find(keyspace, some_large_key(), ACCESS_WRITE, &target);
    target.key.name.data = memcpy(name, primary.name, sizeof name);
    if (!keyspace_find(keyspace, some_large_key(), ACCESS_WRITE, &item)) {
        edit_set(&item, CHANGE_SADD, 0, LARGE_MEMBERS);
        return;
    }
    size_t choice = item.entry->type == VALUE_SET ? random_below(&generator, 40) : 0;
    if (choice == 0) keyspace_delete(keyspace, &item, CAUSE_COMMAND);
    if (choice == 1) keyspace_set(keyspace, &item, SLICE("a string"), NO_DEADLINE, CAUSE_COMMAND);
    if (choice == 2) edit_set(&item, CHANGE_SREM, 0, 2 * (size_t)LARGE_MEMBERS);
    if (choice == 3 || choice == 4) keyspace_set_deadline(keyspace, &item, some_deadline(), CAUSE_COMMAND);
    if ((choice == 5 || choice == 6) && !key_equal(item.key, target.key))
        keyspace_rename(keyspace, &item, target.key);
    if (choice == 7 && !target.entry) replay_duplicate(keyspace, item.entry, target.key);
    if (choice == 8 && one_in(&generator, 4)) keyspace_swap(keyspace, 0, 1);
    if (choice == 9 && one_in(&generator, 4)) keyspace_flush(keyspace, item.key.database);
    if (choice >= 10)
        edit_set(&item, one_in(&generator, 2) ? CHANGE_SADD : CHANGE_SREM,
                 random_below(&generator, LARGE_MEMBERS), 50);
}

TEST(a_large_collection_goes_in_small_steps_whatever_happens_to_it) {
    generator = seeded_random();
    size_t changes_while_half_sent = 0;
    for (size_t trial = 0; trial < 25; trial++) {
        begin();
        for (size_t i = 0; i < 15; i++) change_large_key();
        snapshot_init(&snapshot, &primary.keyspace);
        while (snapshot.is_walking) {
            snapshot_walk(&snapshot);
            assert_in_range(snapshot.queue.end - sent, 0, BACKLOG_BLOCK_BYTES + 256 * KIB);
            changes_while_half_sent += !list_is_empty(&snapshot.partials);
            for (size_t i = 0; i < 3 && snapshot.is_walking; i++) change_large_key();
            send_queue();
        }
        check_copy_and_finish();
    }
    assert_true(changes_while_half_sent > 50);
}

TEST(an_empty_keyspace_takes_one_step_and_no_bytes) {
    begin();
    snapshot_init(&snapshot, &primary.keyspace);
    snapshot_walk(&snapshot);
    assert_false(snapshot.is_walking);
    assert_int_equal(snapshot.queue.end, 0);
    check_copy_and_finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_during_the_walk_rebuild_the_same_data),
        cmocka_unit_test(among_large_values_a_step_stays_small),
        cmocka_unit_test(a_large_collection_goes_in_small_steps_whatever_happens_to_it),
        cmocka_unit_test(an_empty_keyspace_takes_one_step_and_no_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
