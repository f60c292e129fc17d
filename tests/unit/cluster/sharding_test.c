#include "cluster/sharding.h"

#include "cluster/encoding.h"
#include "tests/unit/support.h"

static struct topology topology;

/* Node n has incarnation n. They are listed host by host, or else across the hosts by turns. */
static void found(size_t shards, size_t hosts, size_t per_host, bool host_by_host) {
    uint64_t incarnations[FOUNDERS_MAX];
    topology_clear(&topology);
    topology.cluster = topology.version = 1;
    for (size_t i = 0; i < hosts * per_host; i++) {
        struct member member = {i + 1, {"", (uint16_t)(i + 1), 1}, .traits.has_slots = true};
        member.address.host[0] = (char)('a' + (host_by_host ? i / per_host : i % hosts));
        topology.members[topology.member_count++] = member;
        incarnations[i] = i + 1;
    }
    topology_appoint_voters(&topology);
    sharding_found(&topology, shards, incarnations);
}

static bool is_accepted_by_peers(void) {
    struct encoded_topology encoded;
    struct topology decoded;
    return topology_decode(topology_encode(&topology, &encoded), &decoded);
}

static unsigned host_bit(struct identity identity) {
    return 1U << (topology_member(&topology, identity.node)->address.host[0] - 'a');
}

TEST(a_founding_spreads_copies_primaries_and_votes_over_the_hosts) {
    for (int host_by_host = 0; host_by_host < 2; host_by_host++) {
        found(3, 3, 3, host_by_host);
        unsigned primary_hosts = 0, votes[3] = {0};
        for (uint16_t i = 0; i < 3; i++) {
            const struct shard *shard = &topology.shards[i];
            assert_int_equal(shard->epoch, i + 1);
            assert_int_equal(shard->replica_count, 2);
            assert_int_equal(
                host_bit(shard->primary) | host_bit(shard->replicas[0]) | host_bit(shard->replicas[1]), 7);
            assert_in_range(sharding_slot_count(&topology, i), 5461, 5462);
            primary_hosts |= host_bit(shard->primary);
        }
        assert_int_equal(primary_hosts, 7);
        for (size_t i = 0; i < 9; i++)
            votes[topology.members[i].address.host[0] - 'a'] += topology.members[i].voter;
        for (size_t i = 0; i < 3; i++) assert_in_range(votes[i], 1, 2);
        assert_true(is_accepted_by_peers());
    }
}

TEST(moves_change_the_owners_as_in_a_plain_table) {
    static uint16_t owners[SLOT_COUNT];
    struct random random = seeded_random();
    found(4, 4, 1, true);
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) owners[slot] = (uint16_t)(slot / (SLOT_COUNT / 4));
    for (size_t step = 0; step < 200; step++) {
        struct slot_range slots = sharding_run(&topology, random_below(&random, topology.run_count));
        if (one_in(&random, 2)) slots.first += (uint16_t)random_below(&random, slots.last + 1U - slots.first);
        if (one_in(&random, 2)) slots.last -= (uint16_t)random_below(&random, slots.last + 1U - slots.first);
        uint16_t source = owners[slots.first],
                 target = (uint16_t)((source + 1 + random_below(&random, 3)) % 4);
        assert_null(sharding_begin_move(&topology, source, slots, target));
        assert_ptr_equal(sharding_source_of(&topology, target), &topology.shards[source]);
        assert_true(is_accepted_by_peers());
        sharding_commit_move(&topology, source);
        assert_true(is_accepted_by_peers());
        for (size_t slot = slots.first; slot <= slots.last; slot++) owners[slot] = target;
        for (size_t slot = 0; slot < SLOT_COUNT; slot++)
            if (sharding_owner(&topology, (uint16_t)slot) != owners[slot]) fail_msg("slot %zu", slot);
    }
}

TEST(a_move_needs_two_idle_shards_and_lapses_with_the_epoch_of_either) {
    for (uint16_t failed = 0; failed < 3; failed++) {
        found(3, 3, 2, true);
        assert_non_null(sharding_begin_move(&topology, 0, (struct slot_range){5000, 6000}, 1));
        assert_non_null(sharding_begin_move(&topology, 0, (struct slot_range){0, 10}, 0));
        assert_non_null(sharding_begin_move(&topology, 0, (struct slot_range){0, 10}, 3));
        assert_null(sharding_begin_move(&topology, 0, (struct slot_range){0, 10}, 1));
        assert_non_null(sharding_begin_move(&topology, 2, (struct slot_range){16000, 16000}, 1));
        assert_non_null(sharding_begin_move(&topology, 1, (struct slot_range){6000, 6000}, 2));
        struct shard *shard = &topology.shards[failed];
        shard_promote(shard, topology_next_epoch(&topology), shard->replicas[0]);
        sharding_drop_void_moves(&topology);
        assert_int_equal(topology.shards[0].move.id != 0, failed == 2);
    }
}

TEST(a_shard_is_made_of_replicas_and_goes_once_it_has_no_slots) {
    found(1, 7, 1, true);
    assert_non_null(sharding_add(&topology, (struct identity[]){{1, 1}}, 1));
    assert_non_null(sharding_add(&topology, (struct identity[]){{2, 2}, {2, 2}}, 2));
    assert_null(sharding_add(&topology, (struct identity[]){{2, 2}, {3, 3}}, 2));
    assert_int_equal(topology.shards[0].replica_count, 4);
    assert_int_equal(topology_shard_size(&topology, 1), 2);
    assert_true(topology.shards[1].starts_empty && topology.shards[1].epoch == 2 && is_accepted_by_peers());

    assert_non_null(sharding_remove(&topology, 0));
    assert_null(sharding_remove(&topology, 1));
    assert_int_equal(topology.member_count, 5);
    assert_int_equal(topology_voter_count(&topology), 5);
    assert_true(is_accepted_by_peers());

    assert_null(sharding_add(&topology, (struct identity[]){{4, 4}}, 1));
    assert_int_equal(topology.shards[1].epoch, 3);
    topology.members[0].traits.has_slots = false;
    assert_non_null(sharding_add(&topology, (struct identity[]){{5, 5}}, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_founding_spreads_copies_primaries_and_votes_over_the_hosts),
        cmocka_unit_test(moves_change_the_owners_as_in_a_plain_table),
        cmocka_unit_test(a_move_needs_two_idle_shards_and_lapses_with_the_epoch_of_either),
        cmocka_unit_test(a_shard_is_made_of_replicas_and_goes_once_it_has_no_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
