#include "keyspace/bucket.h"

#include "tests/unit/support.h"

TEST(the_vector_and_portable_matches_agree_with_a_loop) {
    /* Neighbours that differ in one bit are what a borrow between bytes would confuse. */
    const uint8_t awkward[] = {0x00, 0x01, 0x02, 0x7f, 0x80, 0x81, 0xfe, 0xff};
    struct random random = seeded_random();
    for (int round = 0; round < 2000; round++) {
        struct bucket bucket;
        random_bytes(&random, (char *)&bucket, sizeof bucket);
        for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++)
            if (!one_in(&random, 4)) bucket.tags[slot] = awkward[random_below(&random, COUNT_OF(awkward))];

        for (unsigned tag = 0; tag <= UINT8_MAX; tag++) {
            unsigned expected = 0;
            for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++)
                if (bucket.tags[slot] == tag) expected |= 1U << slot;
            assert_int_equal(bucket_match(&bucket, (uint8_t)tag), expected);
            assert_int_equal(bucket_match_portable(&bucket, (uint8_t)tag), expected);
        }
    }
}

TEST(no_hash_has_the_tag_of_an_empty_slot) {
    for (uint64_t hash = 0; hash < 1024; hash++) assert_int_not_equal(bucket_tag(hash), 0);
}

TEST(packed_pointers_come_back_whole_and_spare_their_neighbours) {
    struct random random = seeded_random();
    struct bucket bucket = {.tags = {1, 0, 1, 0, 0, 0, 0, 1}, .earliest = BOUND_NEVER, .overflow = 77};
    struct entry *model[BUCKET_SLOTS] = {0};
    for (int step = 0; step < 1000; step++) {
        unsigned slot = (unsigned)random_below(&random, BUCKET_SLOTS);
        model[slot] = (struct entry *)(uintptr_t)(random_next(&random) >> 19 << 3);
        bucket_point(&bucket, slot, model[slot]);
        for (slot = 0; slot < BUCKET_SLOTS; slot++)
            assert_ptr_equal(bucket_entry(&bucket, slot), model[slot]);
    }
    assert_int_equal(bucket.earliest, BOUND_NEVER);
    assert_int_equal(bucket.overflow, 77);

    struct entry *gathered[BUCKET_SLOTS], *expected[] = {model[0], model[2], model[7]};
    assert_int_equal(bucket_gather(&bucket, gathered), COUNT_OF(expected));
    assert_memory_equal(gathered, expected, sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vector_and_portable_matches_agree_with_a_loop),
        cmocka_unit_test(no_hash_has_the_tag_of_an_empty_slot),
        cmocka_unit_test(packed_pointers_come_back_whole_and_spare_their_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
