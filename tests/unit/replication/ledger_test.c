#include "replication/ledger.h"

#include "tests/unit/support.h"

static struct ledger ledger;

/* Pairs of them share a node, and differ in their incarnation. */
static struct identity replica_named(size_t index) {
    return (struct identity){1 + index / 2, 1 + index % 2};
}

struct model {
    uint64_t end, confirmed;
    bool awaited[REPLICAS_MAX];
    uint64_t acked[REPLICAS_MAX]; /* Since it was last added. */
};

static void toggle(struct model *model, size_t toggled, size_t first) {
    model->awaited[toggled] ^= true;
    model->acked[toggled] = 0;
    struct identity replicas[REPLICAS_MAX];
    size_t count = 0;
    for (size_t i = first; i < first + REPLICAS_MAX; i++)
        if (model->awaited[i % REPLICAS_MAX]) replicas[count++] = replica_named(i % REPLICAS_MAX);
    ledger_await(&ledger, replicas, count, model->end);
}

static void check_against(struct model *model) {
    uint64_t least = model->end;
    for (size_t i = 0; i < REPLICAS_MAX; i++)
        if (model->awaited[i]) least = MIN(least, model->acked[i]);
    model->confirmed = MAX(model->confirmed, least);
    assert_int_equal(ledger.confirmed, model->confirmed);
    for (size_t i = 0; i < REPLICAS_MAX; i++) {
        const struct awaited *awaited = ledger_find(&ledger, replica_named(i));
        assert_int_equal(awaited != NULL, model->awaited[i]);
        if (awaited && awaited_is_complete(awaited)) assert_true(model->acked[i] >= model->confirmed);
        if (awaited && awaited->has_acked && model->acked[i] == model->end)
            assert_true(awaited_is_complete(awaited));
    }
}

TEST(a_complete_replica_holds_every_confirmed_write_whoever_comes_and_goes) {
    struct random random = seeded_random();
    for (size_t replicas = 1; replicas <= REPLICAS_MAX; replicas++) {
        struct model model = {0};
        ledger = (struct ledger){0};
        for (size_t step = 0; step < 5000; step++) {
            size_t index = random_below(&random, replicas);
            struct awaited *awaited = ledger_find(&ledger, replica_named(index));
            if (one_in(&random, 20)) {
                toggle(&model, index, random_below(&random, REPLICAS_MAX));
            } else if (one_in(&random, 4)) {
                model.end += random_below(&random, 5);
            } else if (awaited) {
                model.acked[index] += random_below(&random, model.end - model.acked[index] + 1);
                awaited->acked = model.acked[index];
                awaited->has_acked = true;
            }
            ledger_confirm(&ledger, model.end);
            check_against(&model);
        }
        assert_true(ledger.confirmed > model.end / 2);
    }
}

TEST(a_replica_that_has_said_nothing_is_not_complete_even_of_an_empty_stream) {
    ledger = (struct ledger){0};
    struct identity replica = replica_named(0);
    ledger_await(&ledger, &replica, 1, 0);
    assert_false(awaited_is_complete(ledger_find(&ledger, replica)));
}

TEST(a_read_waits_for_its_own_key_and_for_a_flush) {
    ledger = (struct ledger){0};
    ledger_mark_key(&ledger, 1, 100);
    assert_int_equal(ledger_key_offset(&ledger, 1), 100);
    assert_int_equal(ledger_key_offset(&ledger, 2), 0);
    ledger_mark_key(&ledger, 1 + LEDGER_KEY_SLOTS, 150);
    assert_true(ledger_key_offset(&ledger, 1) >= 100);
    ledger.all_keys_changed_at = 200;
    ledger_mark_key(&ledger, 2, 300);
    assert_int_equal(ledger_key_offset(&ledger, 1), 200);
    assert_int_equal(ledger_key_offset(&ledger, 2), 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_complete_replica_holds_every_confirmed_write_whoever_comes_and_goes),
        cmocka_unit_test(a_replica_that_has_said_nothing_is_not_complete_even_of_an_empty_stream),
        cmocka_unit_test(a_read_waits_for_its_own_key_and_for_a_flush),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
