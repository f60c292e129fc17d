#include "cluster/state.h"

#include "tests/unit/support.h"

enum {
    VERSION_OFFSET = 8
};

static struct memory memory;

/* Every field of format 1 is in use. */
static struct state full_state(void) {
    struct topology topology = {
        .cluster = 0xc1c2c3c4c5c6c7c8,
        .predecessor = 0xb1b2b3b4b5b6b7b8,
        .version = 300,
        .member_count = 3,
        .shard_count = 1,
        .run_count = 1,
        .members = {{0x11, {"cache.example", 6379, 16379}, true, {.sentinel_port = 26379}},
                    {0x22, {"10.0.0.2", 7000, 7001}, false, {0}},
                    {0x33, {"::1", 6380, 16380}, true, {.vote_only = true}}},
        .shards = {{.epoch = 4,
                    .starts_empty = true,
                    .primary = {0x11, 0xa1},
                    .replica_count = 1,
                    .replicas = {{0x22, 0xa2}}}}};
    struct state full = {
        .node = 0x22,
        .topology = topology,
        .was_member = true,
        .vote = {.base = 300, .promised = {9, 0xa3}, .accepted = {8, 0xa2}, .value = topology}};
    full.vote.value.version++;
    full.vote.value.shards[0] = (struct shard){.epoch = 5, .primary = {0x22, 0xa2}};
    return full;
}

/* And those of format 2. */
static struct state sharded_state(void) {
    struct state state = full_state();
    struct topology *topology = &state.topology;
    topology->shard_count = topology->run_count = 3;
    topology->shards[0].move = (struct move){299, {100, 199}, 2, 4, 7};
    topology->shards[1] = (struct shard){.epoch = 6};
    topology->shards[2] = (struct shard){.epoch = 7, .primary = {0x44, 0xa4}};
    topology->members[topology->member_count++] =
        (struct member){0x44, {"d", 1, 2}, .traits.has_slots = true, .shard = 2};
    topology->runs[1] = (struct slot_run){5000, 2};
    topology->runs[2] = (struct slot_run){SLOT_COUNT - 1, 0};
    return state;
}

static void assert_same_topology(const struct topology *a, const struct topology *b) {
    assert_int_equal(a->cluster, b->cluster);
    assert_int_equal(a->predecessor, b->predecessor);
    assert_int_equal(a->version, b->version);
    assert_int_equal(a->member_count, b->member_count);
    for (size_t i = 0; i < a->member_count; i++) {
        const struct member *one = &a->members[i], *other = &b->members[i];
        assert_int_equal(one->id, other->id);
        assert_string_equal(one->address.host, other->address.host);
        assert_int_equal(one->address.port, other->address.port);
        assert_int_equal(one->address.cluster_port, other->address.cluster_port);
        assert_int_equal(one->voter, other->voter);
        assert_int_equal(one->shard, other->shard);
        assert_int_equal(one->traits.has_slots, other->traits.has_slots);
        assert_int_equal(one->traits.vote_only, other->traits.vote_only);
        assert_int_equal(one->traits.sentinel_port, other->traits.sentinel_port);
    }
    assert_int_equal(a->shard_count, b->shard_count);
    for (size_t i = 0; i < a->shard_count; i++) {
        const struct shard *one = &a->shards[i], *other = &b->shards[i];
        assert_true(shard_equal(one, other));
        assert_int_equal(one->starts_empty, other->starts_empty);
        assert_true(identity_equal(one->primary, other->primary));
        assert_memory_equal(&one->move.slots, &other->move.slots, sizeof one->move.slots);
        assert_int_equal(one->move.target, other->move.target);
        assert_int_equal(one->move.source_epoch, other->move.source_epoch);
        assert_int_equal(one->move.target_epoch, other->move.target_epoch);
    }
    assert_int_equal(a->run_count, b->run_count);
    assert_memory_equal(a->runs, b->runs, a->run_count * sizeof a->runs[0]);
}

static void assert_opens_as(struct slice file, const struct state *expected) {
    struct state opened;
    assert_null(state_decode(file, &opened));
    assert_int_equal(opened.node, expected->node);
    assert_int_equal(opened.was_member, expected->was_member);
    assert_same_topology(&opened.topology, &expected->topology);
    assert_int_equal(opened.vote.base, expected->vote.base);
    assert_memory_equal(&opened.vote.promised, &expected->vote.promised, sizeof(struct ballot));
    assert_memory_equal(&opened.vote.accepted, &expected->vote.accepted, sizeof(struct ballot));
    assert_same_topology(&opened.vote.value, &expected->vote.value);
}

static struct buffer file_of(struct state saved) {
    struct buffer file = {.memory = &memory};
    state_encode(&saved, &file);
    return file;
}

static void check_round_trip(struct state saved) {
    struct buffer file = file_of(saved);
    assert_opens_as(buffer_slice(&file), &saved);
    buffer_release(&file);
}

static struct slice problem_with(struct slice file) {
    struct state state;
    const char *problem = state_decode(file, &state);
    return slice_of(problem ? problem : "");
}

TEST(a_state_comes_back_whole) {
    struct state blank;
    state_clear(&blank, 1);
    check_round_trip(blank);
    blank.vote.promised = (struct ballot){1, 2};
    check_round_trip(blank);
    check_round_trip(full_state());
    check_round_trip(sharded_state());

    struct state largest = full_state();
    struct topology *topology = &largest.topology;
    topology->member_count = MEMBERS_MAX;
    topology->shards[0].replica_count = REPLICAS_MAX;
    for (size_t i = 0; i < MEMBERS_MAX; i++) {
        topology->members[i] = (struct member){UINT64_MAX - i, {"", UINT16_MAX, UINT16_MAX}, i < VOTERS_MAX};
        memset(topology->members[i].address.host, 'a' + (int)i % 26, ADDRESS_HOST_MAX);
        if (i < REPLICAS_MAX) topology->shards[0].replicas[i] = (struct identity){UINT64_MAX - i, UINT64_MAX};
    }
    check_round_trip(largest);
}

TEST(every_truncation_extension_and_bit_flip_is_refused) {
    struct buffer file = file_of(full_state());
    for (size_t length = 0; length < file.length; length++)
        assert_true(problem_with((struct slice){file.data, length}).length > 0);
    for (size_t bit = 0; bit < 8 * file.length; bit++) {
        uint8_t *byte = (uint8_t *)file.data + bit / 8;
        *byte ^= (uint8_t)(1U << bit % 8);
        assert_true(problem_with(buffer_slice(&file)).length > 0);
        *byte ^= (uint8_t)(1U << bit % 8);
    }
    buffer_append(&file, SLICE("\n"));
    assert_slice_contains(problem_with(buffer_slice(&file)), "damaged");
    buffer_release(&file);
}

TEST(a_refusal_names_its_cause) {
    assert_slice_contains(problem_with(SLICE("port 6379\nmaxmemory 100mb\n")), "not a Mayfly state file");
    struct buffer file = file_of(full_state());
    file.data[VERSION_OFFSET] = STATE_FORMAT_VERSION + 1;
    assert_slice_contains(problem_with(buffer_slice(&file)), "later release");
    buffer_release(&file);
}

TEST(a_vote_from_another_instance_is_refused) {
    struct state saved = full_state();
    saved.topology.version--;
    struct buffer file = file_of(saved);
    assert_slice_contains(problem_with(buffer_slice(&file)), "damaged");
    buffer_release(&file);
}

/* Released nodes have such files on disk: these bytes must never change. */
TEST(a_file_of_format_1_always_opens) {
    static const char file[] =
        "\x4d\x41\x59\x46\x4c\x59\x53\x54\x01\x00\x00\x00\x00\x00\x00\x00\x35\xd2\x1e\xbc\xcf\x83\xec\x4a"
        "\x09\x22\x00\x00\x00\x00\x00\x00\x00\x12\xb2\x01\x09\xc8\xc7\xc6\xc5\xc4\xc3\xc2\xc1\x10\xac\x02"
        "\x1a\x27\x09\x11\x00\x00\x00\x00\x00\x00\x00\x12\x12\x63\x61\x63\x68\x65\x2e\x65\x78\x61\x6d\x70"
        "\x6c\x65\x3a\x36\x33\x37\x39\x18\x01\x22\x06\x08\x00\x10\x8b\xce\x01\x1a\x25\x09\x22\x00\x00\x00"
        "\x00\x00\x00\x00\x12\x12\x31\x30\x2e\x30\x2e\x30\x2e\x32\x3a\x37\x30\x30\x30\x40\x37\x30\x30\x31"
        "\x18\x00\x22\x04\x08\x00\x10\x00\x1a\x1d\x09\x33\x00\x00\x00\x00\x00\x00\x00\x12\x0a\x5b\x3a\x3a"
        "\x31\x5d\x3a\x36\x33\x38\x30\x18\x01\x22\x04\x08\x01\x10\x00\x22\x2c\x08\x04\x10\x01\x1a\x12\x09"
        "\x11\x00\x00\x00\x00\x00\x00\x00\x11\xa1\x00\x00\x00\x00\x00\x00\x00\x22\x12\x09\x22\x00\x00\x00"
        "\x00\x00\x00\x00\x11\xa2\x00\x00\x00\x00\x00\x00\x00\x29\xb8\xb7\xb6\xb5\xb4\xb3\xb2\xb1\x1a\xbe"
        "\x01\x08\xac\x02\x12\x0b\x08\x09\x11\xa3\x00\x00\x00\x00\x00\x00\x00\x1a\x0b\x08\x08\x11\xa2\x00"
        "\x00\x00\x00\x00\x00\x00\x22\x9e\x01\x09\xc8\xc7\xc6\xc5\xc4\xc3\xc2\xc1\x10\xad\x02\x1a\x27\x09"
        "\x11\x00\x00\x00\x00\x00\x00\x00\x12\x12\x63\x61\x63\x68\x65\x2e\x65\x78\x61\x6d\x70\x6c\x65\x3a"
        "\x36\x33\x37\x39\x18\x01\x22\x06\x08\x00\x10\x8b\xce\x01\x1a\x25\x09\x22\x00\x00\x00\x00\x00\x00"
        "\x00\x12\x12\x31\x30\x2e\x30\x2e\x30\x2e\x32\x3a\x37\x30\x30\x30\x40\x37\x30\x30\x31\x18\x00\x22"
        "\x04\x08\x00\x10\x00\x1a\x1d\x09\x33\x00\x00\x00\x00\x00\x00\x00\x12\x0a\x5b\x3a\x3a\x31\x5d\x3a"
        "\x36\x33\x38\x30\x18\x01\x22\x04\x08\x01\x10\x00\x22\x18\x08\x05\x10\x00\x1a\x12\x09\x22\x00\x00"
        "\x00\x00\x00\x00\x00\x11\xa2\x00\x00\x00\x00\x00\x00\x00\x29\xb8\xb7\xb6\xb5\xb4\xb3\xb2\xb1\x20"
        "\x01";
    struct state expected = full_state();
    assert_opens_as((struct slice){file, sizeof file - 1}, &expected);
}

TEST(a_file_of_format_2_always_opens) {
    static const char file[] =
        "\x4d\x41\x59\x46\x4c\x59\x53\x54\x02\x00\x00\x00\x00\x00\x00\x00\x2a\x5a\xf4\xe0\xee\x1b\x38\x3b"
        "\x09\x22\x00\x00\x00\x00\x00\x00\x00\x12\xa1\x02\x09\xc8\xc7\xc6\xc5\xc4\xc3\xc2\xc1\x10\xac\x02"
        "\x1a\x27\x09\x11\x00\x00\x00\x00\x00\x00\x00\x12\x12\x63\x61\x63\x68\x65\x2e\x65\x78\x61\x6d\x70"
        "\x6c\x65\x3a\x36\x33\x37\x39\x18\x01\x22\x06\x08\x00\x10\x8b\xce\x01\x1a\x25\x09\x22\x00\x00\x00"
        "\x00\x00\x00\x00\x12\x12\x31\x30\x2e\x30\x2e\x30\x2e\x32\x3a\x37\x30\x30\x30\x40\x37\x30\x30\x31"
        "\x18\x00\x22\x04\x08\x00\x10\x00\x1a\x1d\x09\x33\x00\x00\x00\x00\x00\x00\x00\x12\x0a\x5b\x3a\x3a"
        "\x31\x5d\x3a\x36\x33\x38\x30\x18\x01\x22\x04\x08\x01\x10\x00\x1a\x1c\x09\x44\x00\x00\x00\x00\x00"
        "\x00\x00\x12\x05\x64\x3a\x31\x40\x32\x18\x00\x22\x06\x08\x00\x10\x00\x18\x01\x28\x02\x22\x3c\x08"
        "\x04\x10\x01\x1a\x12\x09\x11\x00\x00\x00\x00\x00\x00\x00\x11\xa1\x00\x00\x00\x00\x00\x00\x00\x22"
        "\x12\x09\x22\x00\x00\x00\x00\x00\x00\x00\x11\xa2\x00\x00\x00\x00\x00\x00\x00\x2a\x0e\x08\xab\x02"
        "\x10\x64\x18\xc7\x01\x20\x02\x28\x04\x30\x07\x22\x18\x08\x06\x10\x00\x1a\x12\x09\x00\x00\x00\x00"
        "\x00\x00\x00\x00\x11\x00\x00\x00\x00\x00\x00\x00\x00\x22\x18\x08\x07\x10\x00\x1a\x12\x09\x44\x00"
        "\x00\x00\x00\x00\x00\x00\x11\xa4\x00\x00\x00\x00\x00\x00\x00\x29\xb8\xb7\xb6\xb5\xb4\xb3\xb2\xb1"
        "\x32\x0b\x00\x82\x80\xa0\x9c\x01\x80\x80\xfc\xff\x03\x1a\xbe\x01\x08\xac\x02\x12\x0b\x08\x09\x11"
        "\xa3\x00\x00\x00\x00\x00\x00\x00\x1a\x0b\x08\x08\x11\xa2\x00\x00\x00\x00\x00\x00\x00\x22\x9e\x01"
        "\x09\xc8\xc7\xc6\xc5\xc4\xc3\xc2\xc1\x10\xad\x02\x1a\x27\x09\x11\x00\x00\x00\x00\x00\x00\x00\x12"
        "\x12\x63\x61\x63\x68\x65\x2e\x65\x78\x61\x6d\x70\x6c\x65\x3a\x36\x33\x37\x39\x18\x01\x22\x06\x08"
        "\x00\x10\x8b\xce\x01\x1a\x25\x09\x22\x00\x00\x00\x00\x00\x00\x00\x12\x12\x31\x30\x2e\x30\x2e\x30"
        "\x2e\x32\x3a\x37\x30\x30\x30\x40\x37\x30\x30\x31\x18\x00\x22\x04\x08\x00\x10\x00\x1a\x1d\x09\x33"
        "\x00\x00\x00\x00\x00\x00\x00\x12\x0a\x5b\x3a\x3a\x31\x5d\x3a\x36\x33\x38\x30\x18\x01\x22\x04\x08"
        "\x01\x10\x00\x22\x18\x08\x05\x10\x00\x1a\x12\x09\x22\x00\x00\x00\x00\x00\x00\x00\x11\xa2\x00\x00"
        "\x00\x00\x00\x00\x00\x29\xb8\xb7\xb6\xb5\xb4\xb3\xb2\xb1\x20\x01";
    struct state expected = sharded_state();
    assert_opens_as((struct slice){file, sizeof file - 1}, &expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_state_comes_back_whole),
        cmocka_unit_test(every_truncation_extension_and_bit_flip_is_refused),
        cmocka_unit_test(a_refusal_names_its_cause),
        cmocka_unit_test(a_vote_from_another_instance_is_refused),
        cmocka_unit_test(a_file_of_format_1_always_opens),
        cmocka_unit_test(a_file_of_format_2_always_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
