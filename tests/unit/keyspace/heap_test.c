#include "keyspace/heap.h"

#include "tests/unit/support.h"

#include <sanitizer/asan_interface.h>

enum {
    LARGE_PAGE = 64 * 1024
};

static struct source_calls {
    size_t takes, taken_bytes, returned_bytes, forgotten_bytes;
    bool was_large_page_forgotten[256];
} seen;

static bool *large_page_at(uintptr_t address) {
    return &seen.was_large_page_forgotten[address / LARGE_PAGE % COUNT_OF(seen.was_large_page_forgotten)];
}

static void *take(size_t size, size_t alignment, bool dense) {
    seen.takes++;
    seen.taken_bytes += size;
    return heap_source_libc.take(size, alignment, dense);
}

static void give_back(void *memory, size_t size) {
    seen.returned_bytes += size;
    heap_source_libc.give_back(memory, size);
}

/* As the system would, so that a block which lost its pages shows. */
static void forget(void *part, size_t size) {
    seen.forgotten_bytes += size;
    uintptr_t start = (uintptr_t)part;
    for (uintptr_t at = start + -start % LARGE_PAGE; at + LARGE_PAGE <= start + size; at += LARGE_PAGE)
        *large_page_at(at) = true;
    ASAN_UNPOISON_MEMORY_REGION(part, size);
    memset(part, 0, size);
}

static void open_heap(struct heap *heap) {
    static const struct heap_source counting = {take, give_back, forget};
    memset(&seen, 0, sizeof seen);
    heap_init(heap, &counting);
}

static void close_heap(struct heap *heap) {
    heap_destroy(heap);
    assert_int_equal(seen.returned_bytes, seen.taken_bytes);
}

/* Every byte of a block holds its mark, so an overlap shows when the block is freed. */
struct block {
    unsigned char *bytes;
    size_t size;
    unsigned char mark;
};

static struct block allocate_marked(struct heap *heap, size_t size, uint64_t mark) {
    struct block block = {heap_allocate(heap, size), size, (unsigned char)mark};
    assert_int_equal((uintptr_t)block.bytes % (size > HEAP_SLAB_MAX ? 64 : 8), 0);
    memset(block.bytes, block.mark, heap_round(size));
    return block;
}

static void free_marked(struct heap *heap, struct block *block) {
    assert_int_equal(block->bytes[0], block->mark);
    assert_true(memcmp(block->bytes, block->bytes + 1, heap_round(block->size) - 1) == 0);
    heap_free(heap, block->bytes, block->size);
    block->bytes = NULL;
}

TEST(rounding_wastes_under_eight_bytes_or_an_eighth) {
    for (size_t size = 1; size <= 3 * HEAP_RUN_MAX; size++) {
        size_t rounded = heap_round(size);
        assert_in_range(rounded, size, size + MAX(7, size / 8));
        assert_int_equal(heap_round(rounded), rounded);
    }
}

TEST(blocks_of_every_size_lie_apart) {
    static struct block blocks[5000];
    struct heap heap;
    open_heap(&heap);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate_marked(&heap, i + 1, i);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) free_marked(&heap, &blocks[i]);
    close_heap(&heap);
}

TEST(random_use_keeps_contents_and_an_exact_account) {
    static struct block blocks[4000];
    struct random random = seeded_random();
    struct heap heap;
    open_heap(&heap);
    size_t used = 0;
    for (size_t step = 0; step < 100000; step++) {
        struct block *block = &blocks[random_below(&random, COUNT_OF(blocks))];
        if (block->bytes) {
            used -= heap_round(block->size);
            free_marked(&heap, block);
        } else if (step / 20000 % 2 == 0) { /* Tides, so that pages empty and change their class. */
            size_t size = 1 + random_below(&random, one_in(&random, 100) ? 200000
                                                    : one_in(&random, 4) ? 10000
                                                                         : 100);
            *block = allocate_marked(&heap, size, step);
            used += heap_round(size);
        }
        if (one_in(&random, 200)) heap_trim(&heap);
        assert_int_equal(heap.used, used);
        assert_true(heap.reserved >= used + heap_spare(&heap));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i].bytes) free_marked(&heap, &blocks[i]);
    close_heap(&heap);
}

TEST(holes_are_filled_before_the_heap_grows_and_empty_chunks_go_back) {
    static struct block blocks[20 * KIB];
    struct heap heap;
    open_heap(&heap);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate_marked(&heap, KIB, i);
    assert_int_equal(heap.reserved, 11 * HEAP_CHUNK_SIZE);

    for (size_t i = 0; i < COUNT_OF(blocks); i += 2) free_marked(&heap, &blocks[i]);
    for (size_t i = 0; i < COUNT_OF(blocks); i += 2) blocks[i] = allocate_marked(&heap, KIB, i);
    assert_int_equal(seen.takes, 11);

    for (size_t i = 0; i < COUNT_OF(blocks); i++) free_marked(&heap, &blocks[i]);
    while (heap_trim(&heap)) continue;
    assert_int_equal(heap.reserved, 0);
    close_heap(&heap);
}

TEST(freed_neighbours_merge_to_serve_larger_blocks) {
    static struct block blocks[4 * KIB];
    struct heap heap;
    open_heap(&heap);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate_marked(&heap, KIB, i);
    size_t reserved = heap.reserved;
    for (size_t parity = 0; parity < 2; parity++)
        for (size_t i = parity; i < COUNT_OF(blocks); i += 2)
            if (i % 64 != 0) free_marked(&heap, &blocks[i]);
    for (size_t i = 1; i < COUNT_OF(blocks); i += 64) blocks[i] = allocate_marked(&heap, 60 * KIB, i);
    assert_int_equal(heap.reserved, reserved);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i].bytes) free_marked(&heap, &blocks[i]);
    close_heap(&heap);
}

TEST(the_pages_between_wide_blocks_are_used_again_or_go_back) {
    struct block blocks[100];
    struct heap heap;
    open_heap(&heap);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate_marked(&heap, 100 * KIB, i + 1);
    size_t reserved = heap.reserved;
    for (size_t i = 0; i < COUNT_OF(blocks); i += 2) free_marked(&heap, &blocks[i]);
    blocks[0] = allocate_marked(&heap, 80 * KIB, 1);
    assert_int_equal(heap.reserved, reserved);

    while (heap_trim(&heap)) continue;
    assert_int_equal(seen.forgotten_bytes, (50 * 100 - 80) * KIB);
    assert_int_equal(heap.reserved, reserved - seen.forgotten_bytes);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (blocks[i].bytes) free_marked(&heap, &blocks[i]);
    close_heap(&heap);
}

TEST(a_large_system_page_goes_back_though_its_blocks_were_freed_at_different_times) {
    struct block blocks[100];
    struct heap heap;
    open_heap(&heap);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = allocate_marked(&heap, 68 * KIB, i + 1);
    uintptr_t start = (uintptr_t)blocks[1].bytes, end = (uintptr_t)blocks[99].bytes;
    for (size_t step = 0; step < 98; step++) {
        free_marked(&heap, &blocks[1 + step * 37 % 98]);
        while (heap_trim(&heap)) continue;
    }
    for (uintptr_t at = start + -start % LARGE_PAGE; at + LARGE_PAGE <= end; at += LARGE_PAGE)
        assert_true(*large_page_at(at));
    free_marked(&heap, &blocks[0]);
    free_marked(&heap, &blocks[99]);
    close_heap(&heap);
}

TEST(a_huge_block_is_counted_and_goes_straight_back) {
    struct heap heap;
    open_heap(&heap);
    struct block block = allocate_marked(&heap, 5 * MIB, 1);
    assert_int_equal(heap.reserved, 5 * MIB);
    free_marked(&heap, &block);
    assert_int_equal(seen.returned_bytes, 5 * MIB);
    close_heap(&heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_wastes_under_eight_bytes_or_an_eighth),
        cmocka_unit_test(blocks_of_every_size_lie_apart),
        cmocka_unit_test(random_use_keeps_contents_and_an_exact_account),
        cmocka_unit_test(holes_are_filled_before_the_heap_grows_and_empty_chunks_go_back),
        cmocka_unit_test(freed_neighbours_merge_to_serve_larger_blocks),
        cmocka_unit_test(the_pages_between_wide_blocks_are_used_again_or_go_back),
        cmocka_unit_test(a_large_system_page_goes_back_though_its_blocks_were_freed_at_different_times),
        cmocka_unit_test(a_huge_block_is_counted_and_goes_straight_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
