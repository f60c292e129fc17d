#include "node/commands/registers.h"
#include "tests/unit/support.h"

struct packed {
    char before[4], bytes[REGISTERS_PACKED_BYTES], after[4];
};

static void fill(struct random *random, struct registers *registers, struct packed *packed) {
    random_bytes(random, (char *)packed, sizeof *packed);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->ranks[i] = random_next(random) % (1 << REGISTER_BITS);
    registers_pack(registers, packed->bytes);
}

TEST(both_ways_to_merge_keep_the_greater_of_each_register) {
    struct random random = seeded_random();
    for (int round = 0; round < 10; round++) {
        struct registers ours, theirs, expected, raised = {0};
        struct packed our_packed, their_packed;
        fill(&random, &ours, &our_packed);
        fill(&random, &theirs, &their_packed);
        for (size_t i = 0; i < REGISTER_COUNT; i++) expected.ranks[i] = MAX(ours.ranks[i], theirs.ranks[i]);

        registers_merge_packed(&ours, their_packed.bytes);
        assert_memory_equal(&ours, &expected, sizeof expected);
        registers_raise_packed(our_packed.bytes, their_packed.bytes);
        registers_merge_packed(&raised, our_packed.bytes);
        assert_memory_equal(&raised, &expected, sizeof expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ways_to_merge_keep_the_greater_of_each_register)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
