/* The loops that are compiled for each processor, against models that take a bit at a time. */
#include "node/commands/bits.h"
#include "node/commands/sketch.h"

#include "tests/unit/support.h"

enum {
    BYTES = 700
};

/* Long runs of equal bits, which are skipped a line at a time, with noise between. */
static void fill(struct random *random, char bytes[BYTES]) {
    for (size_t at = 0, length; at < BYTES; at += length) {
        length = 1 + random_below(random, MIN(300, BYTES - at));
        memset(bytes + at, one_in(random, 2) ? 0 : 0xff, length);
        if (one_in(random, 3)) random_bytes(random, bytes + at, length);
    }
}

TEST(bits_are_counted_and_found_in_any_range) {
    struct random random = seeded_random();
    for (int round = 0; round < 500; round++) {
        char bytes[BYTES];
        fill(&random, bytes);
        struct bit_range range = {.end = 1 + random_below(&random, 8 * sizeof bytes)};
        range.first = random_below(&random, range.end);

        size_t count = 0, first_of[2] = {range.end, range.end};
        for (size_t at = range.first; at < range.end; at++) {
            unsigned bit = (uint8_t)bytes[at / 8] >> (7 - at % 8) & 1;
            count += bit;
            first_of[bit] = MIN(first_of[bit], at);
        }
        assert_int_equal(bits_count(bytes, range), count);
        assert_int_equal(bits_find(bytes, range, false), first_of[0]);
        assert_int_equal(bits_find(bytes, range, true), first_of[1]);
    }
}

TEST(bits_are_combined_at_any_length_and_alignment) {
    struct random random = seeded_random();
    for (int round = 0; round < 500; round++) {
        char source[BYTES], target[BYTES], expected[BYTES];
        fill(&random, source);
        fill(&random, target);
        memcpy(expected, target, BYTES);
        enum bit_operation operation = (enum bit_operation)random_below(&random, BITS_NOT + 1);
        size_t start = random_below(&random, 64), length = random_below(&random, BYTES - start);
        for (size_t i = 0; i < length; i++) {
            int old = (uint8_t)target[start + i], other = (uint8_t)source[i];
            int results[] = {[BITS_AND] = old & other,
                             [BITS_OR] = old | other,
                             [BITS_XOR] = old ^ other,
                             [BITS_NOT] = ~other};
            expected[start + i] = (char)results[operation];
        }
        bits_combine(operation, target + start, (struct slice){source, length});
        assert_memory_equal(target, expected, BYTES);
    }
}

static struct registers random_registers(struct random *random, unsigned rank_max) {
    struct registers registers;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers.ranks[i] = (uint8_t)random_below(random, rank_max + 1);
    return registers;
}

static unsigned dense_rank(const struct buffer *sketch, size_t index) {
    unsigned rank = 0;
    for (size_t bit = 0, at = index * REGISTER_BITS; bit < REGISTER_BITS; bit++, at++)
        if (sketch->data[SKETCH_HEADER_BYTES + at / 8] & 1 << at % 8) rank |= 1U << bit;
    return rank;
}

TEST(dense_registers_are_packed_and_merged) {
    struct random random = seeded_random();
    struct registers stored = random_registers(&random, REGISTER_RANK_MAX);
    struct registers before = random_registers(&random, REGISTER_RANK_MAX), merged = before;
    struct memory memory = {0};
    struct buffer sketch = {.memory = &memory};
    buffer_append(&sketch, SKETCH_EMPTY);
    sketch_assign(&sketch, &stored, true);
    assert_true(sketch_merge(&merged, buffer_slice(&sketch)));
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        assert_int_equal(dense_rank(&sketch, i), stored.ranks[i]);
        assert_int_equal(merged.ranks[i], MAX(before.ranks[i], stored.ranks[i]));
    }
    buffer_release(&sketch);
}

TEST(packed_registers_are_merged_in_place) {
    struct random random = seeded_random();
    enum {
        STORABLE_MAX = (1 << REGISTER_BITS) - 1
    };
    struct registers ranks[2] = {random_registers(&random, STORABLE_MAX),
                                 random_registers(&random, STORABLE_MAX)};
    struct memory memory = {0};
    struct buffer sketches[2] = {{.memory = &memory}, {.memory = &memory}};
    for (size_t i = 0; i < 2; i++) {
        buffer_append(&sketches[i], SKETCH_EMPTY);
        sketch_assign(&sketches[i], &ranks[i], true);
    }
    sketch_merge_dense(&sketches[0], buffer_slice(&sketches[1]));
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        assert_int_equal(dense_rank(&sketches[0], i), MAX(ranks[0].ranks[i], ranks[1].ranks[i]));
    for (size_t i = 0; i < 2; i++) buffer_release(&sketches[i]);
}

/* The count of a sparse sketch takes its runs one by one, so it serves as the model. */
TEST(registers_count_as_their_runs_do) {
    struct random random = seeded_random();
    for (unsigned rank_max = 1; rank_max <= 32; rank_max++) {
        struct registers registers = random_registers(&random, rank_max);
        char sparse[SKETCH_HEADER_BYTES + REGISTER_COUNT];
        slice_copy(sparse, SKETCH_EMPTY);
        for (size_t i = 0; i < REGISTER_COUNT; i++)
            sparse[SKETCH_HEADER_BYTES + i] =
                (char)(registers.ranks[i] == 0 ? 0 : 0x80 | (registers.ranks[i] - 1) << 2);
        int64_t expected;
        assert_true(sketch_count((struct slice){sparse, sizeof sparse}, &expected));
        assert_int_equal(registers_count(&registers), expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bits_are_counted_and_found_in_any_range),
        cmocka_unit_test(bits_are_combined_at_any_length_and_alignment),
        cmocka_unit_test(dense_registers_are_packed_and_merged),
        cmocka_unit_test(packed_registers_are_merged_in_place),
        cmocka_unit_test(registers_count_as_their_runs_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
