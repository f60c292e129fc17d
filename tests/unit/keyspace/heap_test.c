#include "keyspace/heap.h"

#include "tests/unit/support.h"

static struct source_calls {
    size_t chunks_taken, chunks_returned;
    size_t large_bytes_freed;
} seen;

static void *take_chunk(void) {
    seen.chunks_taken++;
    return heap_source_libc.take_chunk();
}

static void return_chunk(void *chunk) {
    seen.chunks_returned++;
    heap_source_libc.return_chunk(chunk);
}

static void free_large(void *block, size_t size) {
    seen.large_bytes_freed += size;
    heap_source_libc.free_large(block, size);
}

static void open_heap(struct heap *heap) {
    static const struct heap_source counting = {take_chunk, return_chunk, free_large};
    memset(&seen, 0, sizeof seen);
    heap_init(heap, &counting);
}

static void close_heap(struct heap *heap) {
    heap_destroy(heap);
    assert_int_equal(seen.chunks_returned, seen.chunks_taken);
    assert_int_equal(heap->reserved, 0);
}

/* Every byte of a block holds its mark, so an overlap shows when the block is freed. */
struct block {
    unsigned char *bytes;
    size_t size;
    unsigned char mark;
};

static struct block allocate_marked(struct heap *heap, size_t size, uint64_t mark) {
    struct block block = {heap_allocate(heap, size), size, (unsigned char)mark};
    assert_int_equal((uintptr_t)block.bytes % (size == HEAP_SLAB_MAX ? 64 : 8), 0);
    memset(block.bytes, block.mark, heap_round(size));
    return block;
}

static void free_marked(struct heap *heap, struct block *block) {
    assert_int_equal(block->bytes[0], block->mark);
    assert_true(memcmp(block->bytes, block->bytes + 1, heap_round(block->size) - 1) == 0);
    heap_free(heap, block->bytes, block->size);
    block->bytes = NULL;
}

TEST(rounding_wastes_under_eight_bytes_or_an_eighth_and_fills_every_class) {
    size_t classes = 1; /* No size has class zero. */
    for (size_t size = 1; size <= 3 * HEAP_SLAB_MAX; size++) {
        size_t rounded = heap_round(size);
        assert_in_range(rounded, size, size + (size <= 512 || size > HEAP_SLAB_MAX ? 7 : size / 8));
        assert_int_equal(heap_round(rounded), rounded);
        classes += size <= HEAP_SLAB_MAX && rounded == size;
    }
    assert_int_equal(classes, HEAP_SIZE_CLASSES);
}

TEST(blocks_of_every_size_lie_apart) {
    static struct block blocks[HEAP_SLAB_MAX + 20];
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
            size_t size = 1 + random_below(&random, one_in(&random, 4) ? 10000 : 100);
            *block = allocate_marked(&heap, size, step);
            used += heap_round(size);
        }
        assert_int_equal(heap.used, used);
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
    assert_int_equal(seen.chunks_taken, 11);

    for (size_t i = 0; i < COUNT_OF(blocks); i++) free_marked(&heap, &blocks[i]);
    while (heap_trim(&heap)) continue;
    assert_in_range(heap.reserved, 0, HEAP_CHUNK_SIZE);
    close_heap(&heap);
}

TEST(a_block_made_and_freed_in_a_loop_takes_one_chunk) {
    struct heap heap;
    open_heap(&heap);
    for (int i = 0; i < 100; i++) {
        heap_free(&heap, heap_allocate(&heap, 64), 64);
        assert_false(heap_trim(&heap));
    }
    assert_int_equal(seen.chunks_taken, 1);
    close_heap(&heap);
}

TEST(a_large_block_is_counted_and_handed_to_the_source_to_free) {
    struct heap heap;
    open_heap(&heap);
    struct block block = allocate_marked(&heap, MIB, 1);
    assert_int_equal(heap.reserved, MIB);
    free_marked(&heap, &block);
    assert_int_equal(seen.large_bytes_freed, MIB);
    close_heap(&heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_wastes_under_eight_bytes_or_an_eighth_and_fills_every_class),
        cmocka_unit_test(blocks_of_every_size_lie_apart),
        cmocka_unit_test(random_use_keeps_contents_and_an_exact_account),
        cmocka_unit_test(holes_are_filled_before_the_heap_grows_and_empty_chunks_go_back),
        cmocka_unit_test(a_block_made_and_freed_in_a_loop_takes_one_chunk),
        cmocka_unit_test(a_large_block_is_counted_and_handed_to_the_source_to_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
