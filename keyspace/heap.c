#include "keyspace/heap.h"

#include "keyspace/base/memory.h"

#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE_BYTES = 64 * 1024,
    PAGES_PER_CHUNK = HEAP_CHUNK_SIZE / PAGE_BYTES,
    CHUNK_HEADER_BYTES = 2048,
    FINE_STEP = 8,
    FINE_MAX = 512, /* Above this, eight sizes to each doubling. */
};

struct free_block {
    struct free_block *next;
};

struct page {
    struct list link;
    struct free_block *freed;
    char *untouched; /* Blocks are cut on demand, so a new page costs nothing to set up. */
    uint32_t live, capacity, block_size;
    bool is_draining;
};

/* Sits at the start of its chunk, so a block's address leads to its page. */
struct chunk {
    struct page pages[PAGES_PER_CHUNK];
    size_t pages_in_use;
    struct list empty_link;
};
static_assert(sizeof(struct chunk) <= CHUNK_HEADER_BYTES, "the header must fit before the first block");

static void *libc_take_chunk(void) {
    return memory_or_abort(aligned_alloc(HEAP_CHUNK_SIZE, HEAP_CHUNK_SIZE));
}

static void libc_free_large(void *block, size_t size) {
    (void)size;
    free(block);
}

const struct heap_source heap_source_libc = {libc_take_chunk, free, libc_free_large};

static unsigned coarse_step_bits(size_t size) {
    return 60 - (unsigned)__builtin_clzll(size - 1);
}

size_t heap_round(size_t size) {
    size_t step = size <= FINE_MAX || size > HEAP_SLAB_MAX ? FINE_STEP : (size_t)1 << coarse_step_bits(size);
    return (size + step - 1) & ~(step - 1);
}

static size_t size_class(size_t rounded) {
    if (rounded <= FINE_MAX) return rounded / FINE_STEP;
    unsigned bits = coarse_step_bits(rounded);
    return FINE_MAX / FINE_STEP + 8 * (bits - coarse_step_bits(FINE_MAX + 1)) + (rounded >> bits) - 8;
}

static struct chunk *chunk_of(const void *address) {
    return (struct chunk *)((uintptr_t)address & ~(uintptr_t)(HEAP_CHUNK_SIZE - 1));
}

static struct page *page_of(const void *block) {
    return &chunk_of(block)->pages[(uintptr_t)block % HEAP_CHUNK_SIZE / PAGE_BYTES];
}

static void add_chunk(struct heap *heap) {
    struct chunk *chunk = heap->source->take_chunk();
    chunk->pages_in_use = 0;
    list_append(&heap->empty_chunks, &chunk->empty_link);
    for (size_t i = 0; i < PAGES_PER_CHUNK; i++) list_append(&heap->free_pages, &chunk->pages[i].link);
    heap->free_page_count += PAGES_PER_CHUNK;
    heap->reserved += HEAP_CHUNK_SIZE;
}

static void remove_chunk(struct heap *heap, struct chunk *chunk) {
    for (size_t i = 0; i < PAGES_PER_CHUNK; i++) list_remove(&chunk->pages[i].link);
    list_remove(&chunk->empty_link);
    heap->free_page_count -= PAGES_PER_CHUNK;
    heap->reserved -= HEAP_CHUNK_SIZE;
    ASAN_UNPOISON_MEMORY_REGION(chunk, HEAP_CHUNK_SIZE);
    heap->source->return_chunk(chunk);
}

static void open_page(struct heap *heap, struct list *open_pages, size_t block_size) {
    if (heap->free_page_count == 0) add_chunk(heap);
    struct page *page = CONTAINER_OF(heap->free_pages.next, struct page, link);
    list_remove(&page->link);
    heap->free_page_count--;

    struct chunk *chunk = chunk_of(page);
    size_t index = (size_t)(page - chunk->pages);
    size_t start = MAX(index * PAGE_BYTES, (size_t)CHUNK_HEADER_BYTES);
    size_t room = (index + 1) * PAGE_BYTES - start;
    *page = (struct page){.untouched = (char *)chunk + start,
                          .capacity = (uint32_t)(room / block_size),
                          .block_size = (uint32_t)block_size};
    ASAN_POISON_MEMORY_REGION(page->untouched, room);
    chunk->pages_in_use++;
    list_remove(&chunk->empty_link);
    list_append(open_pages, &page->link);
}

static void close_page(struct heap *heap, struct page *page) {
    list_remove(&page->link);
    list_append(&heap->free_pages, &page->link);
    heap->free_page_count++;
    struct chunk *chunk = chunk_of(page);
    if (--chunk->pages_in_use == 0) list_append(&heap->empty_chunks, &chunk->empty_link);
}

bool heap_trim(struct heap *heap) {
    /* Some spare pages stay, or a key set and deleted in a loop could map a chunk each time. */
    if (list_is_empty(&heap->empty_chunks) || heap->free_page_count < PAGES_PER_CHUNK * 3 / 2) return false;
    remove_chunk(heap, chunk_of(heap->empty_chunks.next));
    return true;
}

void heap_init(struct heap *heap, const struct heap_source *source) {
    *heap = (struct heap){.source = source};
    for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++) list_init(&heap->open_pages[i]);
    list_init(&heap->free_pages);
    list_init(&heap->empty_chunks);
    list_init(&heap->draining_pages);
}

void heap_destroy(struct heap *heap) {
    assert(heap->used == 0);
    while (heap->free_page_count > 0) remove_chunk(heap, chunk_of(heap->free_pages.next));
}

void *heap_allocate(struct heap *heap, size_t size) {
    size = heap_round(size);
    heap->used += size;
    if (UNLIKELY(size > HEAP_SLAB_MAX)) {
        heap->reserved += size;
        return memory_or_abort(malloc(size));
    }

    struct list *open_pages = &heap->open_pages[size_class(size)];
    if (UNLIKELY(list_is_empty(open_pages))) open_page(heap, open_pages, size);
    struct page *page = CONTAINER_OF(open_pages->next, struct page, link);
    void *block = page->freed ? (void *)page->freed : page->untouched;
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    if (page->freed) {
        page->freed = page->freed->next;
        prefetch(page->freed);
    } else {
        page->untouched += size;
    }
    if (++page->live == page->capacity) list_remove(&page->link);
    return block;
}

void heap_free(struct heap *heap, void *block, size_t size) {
    size = heap_round(size);
    heap->used -= size;
    if (UNLIKELY(size > HEAP_SLAB_MAX)) {
        heap->reserved -= size;
        heap->source->free_large(block, size);
        return;
    }

    struct page *page = page_of(block);
    struct free_block *freed = block;
    freed->next = page->freed;
    page->freed = freed;
    ASAN_POISON_MEMORY_REGION(block, size);
    if (page->live == page->capacity) list_append(&heap->open_pages[size_class(size)], &page->link);
    if (--page->live == 0) close_page(heap, page);
}

void heap_discard(struct heap *heap, struct garbage *garbage) {
    if (garbage->free_some(heap, garbage)) return;
    garbage->next = heap->garbage;
    heap->garbage = garbage;
}

bool heap_collect(struct heap *heap) {
    struct garbage *garbage = heap->garbage;
    if (!garbage) return false;
    heap->garbage = garbage->next;
    heap_discard(heap, garbage);
    return true;
}

static void move_page(struct page *page, struct list *to, bool is_draining) {
    list_remove(&page->link);
    list_append(to, &page->link);
    page->is_draining = is_draining;
}

void heap_drain(struct heap *heap, unsigned percent) {
    for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++) {
        LIST_EACH(link, &heap->open_pages[i]) {
            struct page *page = CONTAINER_OF(link, struct page, link);
            if (page->live * 100 <= page->capacity * percent) move_page(page, &heap->draining_pages, true);
        }
    }
}

void heap_stop_draining(struct heap *heap) {
    LIST_EACH(link, &heap->draining_pages) {
        struct page *page = CONTAINER_OF(link, struct page, link);
        move_page(page, &heap->open_pages[size_class(page->block_size)], false);
    }
}

void *heap_relocate(struct heap *heap, void *block, size_t size) {
    if (size > HEAP_SLAB_MAX || !page_of(block)->is_draining) return block;
    void *moved = memcpy(heap_allocate(heap, size), block, size);
    heap_free(heap, block, size);
    return moved;
}
