#include "cluster/topology.h"

#include "cluster/encoding.h"
#include "replication/copy.h"
#include "tests/unit/support.h"

static struct topology topology;

static bool admit(uint64_t id, uint16_t port) {
    return topology_admit(&topology, id, &(struct address){"host", port, 1}, (struct traits){0}, 0);
}

/* Node n is at port n, in its first incarnation. Node 1 is the primary, and the others are in sync. */
static void found(uint16_t members) {
    topology_clear(&topology);
    topology.cluster = topology.version = 1;
    shard_restart(&topology.shards[0], 1, (struct identity){1, 1}, true);
    for (uint16_t id = 1; id <= members; id++) {
        assert_true(admit(id, id));
        if (id > 1) shard_add_replica(&topology.shards[0], (struct identity){id, 1});
    }
}

static bool is_accepted_by_peers(void) {
    struct encoded_topology encoded;
    struct topology decoded;
    return topology_decode(topology_encode(&topology, &encoded), &decoded);
}

TEST(members_come_move_and_go_as_in_a_plain_table_and_the_voters_stay_full) {
    enum {
        IDS = 30
    };
    struct random random = seeded_random();
    uint16_t port_of[IDS] = {[1] = 1};
    size_t count = 1;
    found(1);
    for (size_t step = 0; step < 5000; step++) {
        uint64_t id = 2 + random_below(&random, IDS - 2);
        uint16_t port = (uint16_t)(2 + random_below(&random, IDS));
        size_t holder = 0;
        for (size_t other = 1; other < IDS; other++)
            if (port_of[other] == port) holder = other;

        if (port_of[id] && one_in(&random, 1 + step / 500 % 4)) {
            topology_remove(&topology, id);
            port_of[id] = 0;
            count--;
        } else if (!(port_of[id] && holder)) {
            bool is_added = !port_of[id] && !holder, fits = !is_added || count < SHARD_MEMBERS_MAX;
            assert_int_equal(admit(id, port), fits);
            port_of[holder] = 0;
            port_of[id] = fits ? port : 0;
            count += is_added && fits;
        }

        assert_int_equal(topology.member_count, count);
        assert_int_equal(topology_voter_count(&topology), MIN(count, VOTERS_MAX));
        for (size_t other = 1; other < IDS; other++) {
            const struct member *member = topology_member(&topology, other);
            assert_int_equal(member ? member->address.port : 0, port_of[other]);
            assert_ptr_equal(topology_member_at(&topology, "HOST", port_of[other]), member);
        }
        assert_true(is_accepted_by_peers());
    }
}

TEST(a_node_that_lost_its_directory_inherits_the_vote_of_its_address) {
    found(VOTERS_MAX + 1);
    assert_true(admit(20, 2));
    assert_true(admit(60, VOTERS_MAX + 1));
    assert_true(topology_member(&topology, 20)->voter);
    assert_false(topology_member(&topology, 60)->voter);
    assert_slice_equal(slice_of(topology_name(&topology, 20).text), SLICE("host:2@1"));
    assert_slice_equal(slice_of(topology_name(&topology, 2).text), SLICE("node 0000000000000002"));
}

TEST(a_removed_member_leaves_the_in_sync_set_in_every_incarnation) {
    found(3);
    shard_add_replica(&topology.shards[0], (struct identity){2, 2});
    topology_remove(&topology, 2);
    assert_int_equal(topology.shards[0].replica_count, 1);
    assert_true(shard_has_replica(&topology.shards[0], (struct identity){3, 1}));
}

TEST(a_promotion_begins_an_epoch_without_the_old_primary) {
    found(3);
    struct shard *shard = &topology.shards[0];
    assert_false(shard_has_replica(shard, (struct identity){2, 2}));
    shard_promote(shard, topology_next_epoch(&topology), (struct identity){2, 1});
    assert_int_equal(shard->epoch, 2);
    assert_false(shard->starts_empty);
    assert_true(identity_equal(shard->primary, (struct identity){2, 1}));
    assert_int_equal(shard->replica_count, 1);
    assert_true(shard_has_replica(shard, (struct identity){3, 1}));

    shard_restart(shard, topology_next_epoch(&topology), (struct identity){1, 2}, false);
    assert_int_equal(shard->epoch, 3);
    assert_int_equal(shard->replica_count, 0);
}

#define assert_refused_after(change)          \
    do {                                      \
        found(2);                             \
        assert_true(is_accepted_by_peers());  \
        change;                               \
        assert_false(is_accepted_by_peers()); \
    } while (0)

TEST(a_topology_that_breaks_a_rule_is_refused) {
    struct shard *shard = &topology.shards[0];
    assert_refused_after(topology.cluster = 0);
    assert_refused_after(topology.version = 0);
    assert_refused_after(topology.version = UINT64_MAX);
    assert_refused_after(topology.members[1].id = 1);
    assert_refused_after(topology.members[1].address.port = 0);
    assert_refused_after(topology.members[0].voter = topology.members[1].voter = false);
    assert_refused_after(topology.members[1].shard = 1);
    assert_refused_after(shard->primary.node = 0);
    assert_refused_after(shard->move.id = 1);
    assert_refused_after(shard->epoch = 0);
    assert_refused_after(shard->epoch = HISTORY_PARTIAL);
    assert_refused_after(shard->replicas[0] = shard->primary);
    assert_refused_after(shard->replicas[shard->replica_count++] = shard->replicas[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_come_move_and_go_as_in_a_plain_table_and_the_voters_stay_full),
        cmocka_unit_test(a_node_that_lost_its_directory_inherits_the_vote_of_its_address),
        cmocka_unit_test(a_removed_member_leaves_the_in_sync_set_in_every_incarnation),
        cmocka_unit_test(a_promotion_begins_an_epoch_without_the_old_primary),
        cmocka_unit_test(a_topology_that_breaks_a_rule_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
