#include "keyspace/reclaim.h"
#include "keyspace/types/dictionary_layout.h"
#include "keyspace/types/score.h"
#include "tests/unit/keyspace/draining.h"
#include "tests/unit/keyspace/store.h"

enum {
    NAMES_MAX = 2500,
    KEY = 1,
};

static const enum value_type types[] = {VALUE_SET, VALUE_SORTED_SET, VALUE_HASH};

/* Elements are named by number, from -names / 2 on. If `names` is odd, the first is the empty name instead.
 */
struct trial {
    struct random random;
    struct store primary, replica;
    enum value_type type;
    size_t names;
    bool has_long_values;
    struct model_element {
        bool exists, was_visited;
        uint64_t value; /* A score, or for a field its length and letter. */
        int64_t deadline;
    } model[NAMES_MAX];
    struct buffer words;
    char name[NUMBER_TEXT_MAX], value[40000];
};

static struct trial *trial_open(struct random *random, enum value_type type, size_t names) {
    struct trial *trial = memory_or_abort(calloc(1, sizeof *trial));
    trial->random.state = random_next(random);
    trial->type = type;
    trial->names = names;
    store_open(&trial->primary, random, true);
    store_open(&trial->replica, random, false);
    trial->words.memory = &trial->primary.memory;
    return trial;
}

static void trial_close(struct trial *trial) {
    buffer_release(&trial->words);
    store_close(&trial->primary);
    store_close(&trial->replica);
    free(trial);
}

static struct slice name_of(struct trial *trial, size_t index) {
    if (index == 0 && trial->names % 2 != 0) return SLICE("");
    return (struct slice){trial->name,
                          number_format(trial->name, (int64_t)index - (int64_t)trial->names / 2)};
}

static size_t index_of(const struct trial *trial, struct slice name) {
    if (name.length == 0) return 0;
    int64_t number = 0;
    assert_true(number_parse(name, &number));
    return (size_t)(number + (int64_t)trial->names / 2);
}

static struct slice value_of(struct trial *trial, uint64_t value) {
    if (trial->type == VALUE_SET) return SLICE("");
    if (trial->type == VALUE_HASH)
        return (struct slice){memset(trial->value, 'a' + (int)(value % 26), value), value};
    return (struct slice){memcpy(trial->value, &(uint64_t){htole64(value)}, sizeof value), sizeof value};
}

static uint64_t random_value(struct trial *trial) {
    if (trial->type == VALUE_SET) return 0;
    if (trial->type == VALUE_SORTED_SET) return score_to_order((double)random_below(&trial->random, 30) - 15);
    return random_below(&trial->random,
                        trial->has_long_values && one_in(&trial->random, 20) ? sizeof trial->value : 140);
}

static struct item item_of(struct trial *trial) {
    struct item item;
    keyspace_find_stored(&trial->primary.keyspace, store_key(&trial->primary, 0, KEY), &item);
    return item;
}

static struct change random_kind(struct trial *trial, bool removes) {
    struct random *random = &trial->random;
    if (trial->type == VALUE_SET) return (struct change){removes ? CHANGE_SREM : CHANGE_SADD, CAUSE_NONE};
    if (trial->type == VALUE_SORTED_SET)
        return (struct change){removes ? CHANGE_ZREM : CHANGE_ZADD, CAUSE_NONE};
    if (removes) return (struct change){CHANGE_HDEL, CAUSE_NONE};
    if (one_in(random, 6))
        return (struct change){CHANGE_HSET, CAUSE_NONE, .number = DICTIONARY_KEEP_DEADLINE};
    return (struct change){one_in(random, 4) ? CHANGE_HPEXPIREAT : CHANGE_HSET, CAUSE_NONE,
                           .number =
                               one_in(random, 2) ? 0 : STORE_START_MS + (int64_t)random_below(random, 20)};
}

/* Adds one element to the edit, and makes that change in the model. */
static void add_to_edit(struct trial *trial, const struct change *edit, bool removes, struct tally *tally) {
    size_t index = random_below(&trial->random, trial->names);
    struct model_element *element = &trial->model[index];
    pack_append(&trial->words, name_of(trial, index));
    if (removes) {
        tally->removed += element->exists;
        *element = (struct model_element){0};
    } else if (edit->kind == CHANGE_HPEXPIREAT) {
        tally->updated += element->exists;
        if (element->exists) element->deadline = edit->number;
    } else {
        uint64_t value = random_value(trial);
        if (trial->type != VALUE_SET) pack_append(&trial->words, value_of(trial, value));
        tally->added += !element->exists;
        tally->updated += element->exists && (trial->type == VALUE_HASH || value != element->value);
        int64_t deadline = edit->number == DICTIONARY_KEEP_DEADLINE ? element->deadline : edit->number;
        *element = (struct model_element){.exists = true, .value = value, .deadline = deadline};
    }
}

static void edit_at_random(struct trial *trial, unsigned percent_removals) {
    bool removes = random_below(&trial->random, 100) < percent_removals;
    struct change edit = random_kind(trial, removes);
    struct tally expected = {0};
    trial->words.length = 0;
    for (size_t count = 1 + random_below(&trial->random, one_in(&trial->random, 3) ? 40 : 2); count > 0;
         count--)
        add_to_edit(trial, &edit, removes, &expected);
    edit.value = buffer_slice(&trial->words);

    struct keyspace *keyspace = &trial->primary.keyspace;
    struct item item = item_of(trial);
    struct element first;
    if (one_in(&trial->random, 2) &&
        dictionary_find(item.entry, pack_take(&(struct slice){edit.value.data, edit.value.length}),
                        DICTIONARY_STORED, &first))
        edit.first_offset = dictionary_offset_of(item.entry, &first);
    size_t elsewhere = keyspace->heap.used - (item.entry ? entry_footprint(item.entry) : 0);
    struct tally tally = keyspace_edit(keyspace, &item, edit);
    while (heap_collect(&keyspace->heap)) continue;
    assert_memory_equal(&tally, &expected, sizeof tally);
    assert_int_equal(keyspace->heap.used - elsewhere, item.entry ? entry_footprint(item.entry) : 0);
}

static struct trial *trial_open_filled(struct random *random, enum value_type type, size_t names) {
    struct trial *trial = trial_open(random, type, names);
    for (size_t i = 0; i < names / 4 + 5; i++) edit_at_random(trial, 0);
    return trial;
}

static bool is_living(const struct model_element *element, int64_t now) {
    return element->exists && (element->deadline == 0 || element->deadline >= now);
}

static void check_visited(void *context, const struct element *element) {
    struct trial *trial = context;
    struct model_element *expected = &trial->model[index_of(trial, element->name)];
    assert_false(expected->was_visited);
    expected->was_visited = true;
    assert_slice_equal(element->value, value_of(trial, expected->value));
    assert_int_equal(element->deadline.ms, expected->deadline);
}

static bool comes_before(struct trial *trial, size_t a, size_t b) {
    if (trial->type == VALUE_SET) return a < b;
    if (trial->model[a].value != trial->model[b].value) return trial->model[a].value < trial->model[b].value;
    char first[NUMBER_TEXT_MAX + 1] = {0}, second[NUMBER_TEXT_MAX + 1] = {0};
    slice_copy(first, name_of(trial, a));
    slice_copy(second, name_of(trial, b));
    return strcmp(first, second) < 0;
}

static void check_order(struct trial *trial, const struct entry *entry) {
    const struct dictionary *dictionary = (const struct dictionary *)entry_object(entry);
    size_t ranked[NAMES_MAX], count = 0;
    if (!dictionary) {
        for (struct slice rest = pack_elements_of(entry); rest.length > 0;) {
            ranked[count++] = index_of(trial, pack_take(&rest));
            if (trial->type == VALUE_SORTED_SET) pack_take(&rest);
        }
    } else if (trial->type == VALUE_SORTED_SET) {
        for (struct tree_cursor at = tree_at(&dictionary->tree, 0); at.entry; tree_next(&at))
            ranked[count++] = index_of(trial, entry_key(at.entry));
        assert_int_equal(count, dictionary->object.count);
    }
    for (size_t i = 1; i < count; i++) assert_true(comes_before(trial, ranked[i - 1], ranked[i]));
}

static void check_against_model(struct trial *trial, const struct entry *entry, struct shard_time now) {
    size_t living = 0;
    int64_t earliest = 0;
    dictionary_each(entry, now, check_visited, trial);
    for (size_t i = 0; i < trial->names; i++) {
        struct model_element *element = &trial->model[i];
        assert_int_equal(element->was_visited, is_living(element, now.ms));
        assert_int_equal(dictionary_find(entry, name_of(trial, i), now, &(struct element){0}),
                         element->was_visited);
        living += element->was_visited;
        element->was_visited = false;
        if (element->deadline != 0 && (earliest == 0 || element->deadline < earliest))
            earliest = element->deadline;
    }
    assert_int_equal(dictionary_count(entry, now), living);
    if (!entry) return;
    assert_int_equal(entry->has_field_deadlines ? dictionary_earliest_deadline(entry).ms : 0, earliest);
    assert_int_equal(entry->has_field_deadlines && dictionary_is_all_dead(entry, now), living == 0);
    if (trial->type == VALUE_SORTED_SET || (trial->type == VALUE_SET && trial->names % 2 == 0))
        check_order(trial, entry);
}

static void check_both(struct trial *trial) {
    struct shard_time now = {STORE_START_MS + (int64_t)random_below(&trial->random, 22)};
    check_against_model(trial, store_stored(&trial->primary, 0, KEY), now);
    check_against_model(trial, store_stored(&trial->replica, 0, KEY), now);
    assert_int_equal(digest_of_keyspace(&trial->primary.keyspace),
                     digest_of_keyspace(&trial->replica.keyspace));
}

TEST(edits_match_a_naive_model_on_a_primary_and_its_replica) {
    struct random random = seeded_random();
    static const size_t sizes[] = {2, 12, 13, 127, 170, 171, 512, NAMES_MAX};
    for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(sizes); i++) {
        struct trial *trial = trial_open(&random, types[i % COUNT_OF(types)], sizes[i / COUNT_OF(types)]);
        trial->has_long_values = trial->names == 13;
        for (unsigned step = 0; step < 1500; step++) {
            edit_at_random(trial, step < 400 ? 20 : step < 1300 ? 97 : 50);
            store_replicate(&trial->primary, &trial->replica);
            if (one_in(&random, trial->names / 16 + 1)) check_both(trial);
        }
        trial_close(trial);
    }
}

TEST(a_digest_depends_on_every_name_value_and_deadline) {
    struct random random = seeded_random();
    struct trial *trial = trial_open(&random, VALUE_HASH, 0);
    const struct change edits[] = {
        {CHANGE_HSET, .value = SLICE("\1a\1x\1b\1y")},
        {CHANGE_HSET, .value = SLICE("\1a\1y\1b\1x")},
        {CHANGE_HPEXPIREAT, .value = SLICE("\1a"), .number = 1},
        {CHANGE_HSET, .value = SLICE("\0\0")},
    };
    uint64_t digests[COUNT_OF(edits)];
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        struct item item = item_of(trial);
        keyspace_edit(&trial->primary.keyspace, &item, edits[i]);
        digests[i] = digest_of_value(item.entry);
        for (size_t j = 0; j < i; j++) assert_int_not_equal(digests[i], digests[j]);
    }
    trial_close(trial);
}

TEST(a_copy_made_in_steps_while_the_value_changes_ends_up_equal) {
    struct random random = seeded_random();
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        struct trial *trial = trial_open_filled(&random, types[i / 2], i % 2 ? NAMES_MAX : 100);
        struct buffer records = {.memory = &trial->primary.memory};
        struct value_cursor cursor = {0};
        size_t steps = 1;
        for (struct item item;
             item = item_of(trial), !replay_encode_some(item.entry, item.key, &cursor, &records); steps++) {
            trial->primary.records.length = 0;
            for (int edits = 0; edits < 20; edits++) edit_at_random(trial, 50);
            struct change edit;
            for (struct slice rest = buffer_slice(&trial->primary.records); change_decode(&rest, &edit);)
                value_classes[trial->type]->copy_edit(&edit, &cursor, &records);
        }
        assert_int_equal(steps > 1, trial->names == NAMES_MAX);
        assert_true(replay_apply(&trial->replica.keyspace, buffer_slice(&records)));
        check_both(trial);
        buffer_release(&records);
        trial_close(trial);
    }
}

TEST(compaction_between_edits_loses_nothing) {
    struct random random = seeded_random();
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct trial *trial = trial_open_filled(&random, types[i], NAMES_MAX);
        struct heap *heap = &trial->primary.keyspace.heap;
        const struct object *before = entry_object(item_of(trial).entry);
        set_all_draining(heap, true);
        struct value_cursor cursor = {0};
        while (!value_classes[trial->type]->compact_some(heap, item_of(trial).entry, &cursor))
            for (int edits = 0; edits < 20; edits++) edit_at_random(trial, 50);
        set_all_draining(heap, false);
        assert_ptr_not_equal(entry_object(item_of(trial).entry), before);
        store_replicate(&trial->primary, &trial->replica);
        check_both(trial);
        trial_close(trial);
    }
}

TEST(the_sweep_removes_exactly_the_dead_fields_and_a_replica_keeps_them_until_then) {
    struct random random = seeded_random();
    for (size_t names = 100; names <= NAMES_MAX; names *= 25) {
        struct trial *trial = trial_open_filled(&random, VALUE_HASH, names);
        struct keyspace *keyspace = &trial->primary.keyspace;
        store_replicate(&trial->primary, &trial->replica);
        uint64_t dead = 0;
        for (; keyspace->now.ms <= STORE_START_MS + 21; keyspace->now.ms += 3) {
            assert_true(reclaim_dead(keyspace, SIZE_MAX));
            check_against_model(trial, store_stored(&trial->replica, 0, KEY), keyspace->now);
            for (struct model_element *field = trial->model; field < trial->model + names; field++) {
                if (!field->exists || is_living(field, keyspace->now.ms)) continue;
                *field = (struct model_element){0};
                dead++;
            }
            store_replicate(&trial->primary, &trial->replica);
            check_against_model(trial, store_stored(&trial->replica, 0, KEY), DICTIONARY_STORED);
            assert_int_equal(keyspace->counters.expired_fields, dead);
        }
        assert_true(dead > 0);
        trial_close(trial);
    }
}

TEST(no_damaged_record_is_unsafe_to_apply) {
    struct random random = seeded_random();
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        struct trial *trial = trial_open(&random, types[i / 2], i % 2 ? 400 : 20);
        struct buffer *records = &trial->primary.records;
        size_t refused = 0;
        for (int step = 0; step < 1000; step++, records->length = trial->replica.records.length = 0) {
            edit_at_random(trial, 30);
            if (records->length == 0) continue;
            /* Not the kind, since a SETRANGE with this number would make a huge string. */
            records->data[1 + random_below(&random, records->length - 1)] = (char)random_next(&random);
            refused += !replay_apply(&trial->replica.keyspace, buffer_slice(records));
        }
        assert_true(refused > 0);
        digest_of_keyspace(&trial->replica.keyspace);
        trial_close(trial);
    }
}

TEST(a_score_must_be_a_number_in_its_one_form) {
    const uint64_t scores[] = {score_to_order(1.5), UINT64_MAX, 0, score_to_order(0) - 1};
    for (size_t i = 0; i < COUNT_OF(scores); i++) {
        struct buffer words = {.memory = &(struct memory){0}};
        pack_append(&words, SLICE("name"));
        pack_append_number(&words, scores[i]);
        struct change edit = {CHANGE_ZADD, .value = buffer_slice(&words)};
        assert_int_equal(sorted_set_class.accepts(NULL, &edit, 2), i == 0);
        buffer_release(&words);
    }
}

struct census {
    struct trial *trial;
    size_t draws[NAMES_MAX];
};

static void count_draw(void *context, const struct element *element) {
    struct census *census = context;
    census->draws[index_of(census->trial, element->name)]++;
}

static void draw(struct census *census, struct shard_time now, size_t count, bool is_distinct) {
    struct trial *trial = census->trial;
    dictionary_sample(item_of(trial).entry, now, count, is_distinct, &trial->random, &trial->primary.memory,
                      count_draw, census);
}

/* By the chi-squared statistic, whose mean is about `living`, and whose variance is twice that. */
static void check_fairness(const struct census *census, struct shard_time now, size_t living, size_t total) {
    double statistic = 0, mean = (double)total / (double)living;
    for (size_t i = 0; i < census->trial->names; i++) {
        double draws = (double)census->draws[i];
        if (is_living(&census->trial->model[i], now.ms)) {
            statistic += (draws - mean) * (draws - mean) / mean;
            total -= census->draws[i];
        }
    }
    assert_int_equal(total, 0);
    double excess = MAX(statistic - (double)living, 0);
    assert_true(excess * excess < 25 * 2 * (double)living);
}

TEST(each_living_element_is_drawn_equally_often_and_distinct_ones_never_twice) {
    struct random random = seeded_random();
    struct shard_time now = {STORE_START_MS + 10};
    static const size_t sizes[] = {100, 500, NAMES_MAX};
    for (size_t kind = 0; kind < 2 * COUNT_OF(sizes); kind++) {
        size_t names = sizes[kind / 2];
        struct trial *trial = trial_open_filled(&random, kind % 2 ? VALUE_HASH : VALUE_SET, names);
        size_t living = dictionary_count(item_of(trial).entry, now);
        for (size_t i = 0; i < 6; i++) {
            size_t count = i < 2 ? 1 : i < 4 ? living / 20 : living / 2, rounds = 20 * living / count;
            struct census census = {trial};
            for (size_t round = 0; round < rounds; round++) draw(&census, now, count, i % 2);
            check_fairness(&census, now, living, rounds * count);
        }
        for (size_t count = 1; count < 2 * living; count += count / 2 + 1) {
            struct census census = {trial};
            draw(&census, now, count, true);
            size_t different = 0;
            for (size_t i = 0; i < names; i++) different += census.draws[i] == 1;
            assert_int_equal(different, MIN(count, living));
        }
        trial_close(trial);
    }
}

TEST(a_session_of_eight_fields_costs_little_beyond_its_bytes) {
    struct random random = seeded_random();
    struct trial *trial = trial_open(&random, VALUE_HASH, 0);
    for (size_t i = 0; i < 8; i++) {
        pack_append(&trial->words, name_of(trial, i));
        pack_append(&trial->words, value_of(trial, 20));
    }
    struct item item = item_of(trial);
    keyspace_edit(&trial->primary.keyspace, &item,
                  (struct change){CHANGE_HSET, .value = buffer_slice(&trial->words)});
    assert_in_range(entry_footprint(item.entry) - item.key.name.length - 8 * 21, 0, 32);
    trial_close(trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_match_a_naive_model_on_a_primary_and_its_replica),
        cmocka_unit_test(a_digest_depends_on_every_name_value_and_deadline),
        cmocka_unit_test(a_copy_made_in_steps_while_the_value_changes_ends_up_equal),
        cmocka_unit_test(compaction_between_edits_loses_nothing),
        cmocka_unit_test(the_sweep_removes_exactly_the_dead_fields_and_a_replica_keeps_them_until_then),
        cmocka_unit_test(no_damaged_record_is_unsafe_to_apply),
        cmocka_unit_test(a_score_must_be_a_number_in_its_one_form),
        cmocka_unit_test(each_living_element_is_drawn_equally_often_and_distinct_ones_never_twice),
        cmocka_unit_test(a_session_of_eight_fields_costs_little_beyond_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
