#include "keyspace/heap.h"

#include "keyspace/base/memory.h"
#include "keyspace/chunk.h"
#include "keyspace/expanse.h"

#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

struct free_block {
    struct free_block *next;
};

static void *libc_take(size_t size, size_t alignment, bool dense) {
    (void)dense;
    void *memory = NULL;
    return memory_or_abort(posix_memalign(&memory, alignment, size) == 0 ? memory : NULL);
}

static void libc_give_back(void *memory, size_t size) {
    (void)size;
    free(memory);
}

static void libc_forget(void *part, size_t size) {
    (void)part;
    (void)size;
}

const struct heap_source heap_source_libc = {libc_take, libc_give_back, libc_forget};

static void add_chunk(struct heap *heap) {
    struct chunk *chunk = heap->source->take(HEAP_CHUNK_SIZE, HEAP_CHUNK_SIZE, true);
    for (size_t i = 0; i < PAGES_PER_CHUNK; i++) chunk->pages[i].start = NO_PAGE;
    arena_add(&heap->chunks, &chunk->region);
    heap->reserved += HEAP_CHUNK_SIZE;
}

bool heap_trim(struct heap *heap) {
    if (heap->chunks.empty_count == 0) return expanses_trim(heap);
    struct chunk *chunk = chunk_of(heap->chunks.empty_regions.next);
    if (heap->next_chunk == &chunk->region.sibling) heap->next_chunk = heap->next_chunk->next;
    arena_remove(&heap->chunks, &chunk->region);
    heap->reserved -= HEAP_CHUNK_SIZE;
    heap->source->give_back(chunk, HEAP_CHUNK_SIZE);
    return true;
}

void heap_init(struct heap *heap, const struct heap_source *source) {
    memset(heap, 0, offsetof(struct heap, chunks));
    heap->source = source;
    heap->relocation.allowance = heap->relocation.ceiling = SIZE_MAX;
    for (size_t i = 0; i < HEAP_SIZE_CLASSES; i++) list_init(&heap->open_pages[i]);
    arena_init(&heap->chunks, (struct arena_shape){HEAP_CHUNK_SIZE, sizeof(struct chunk),
                                                   __builtin_ctz(HEAP_RUN_STEP), 0, HEAP_RUN_STEP});
    expanses_init(heap);
}

void heap_destroy(struct heap *heap) {
    while (heap_trim(heap)) continue;
    assert(heap->used == 0 && heap->reserved == 0);
}

static bool open_page(struct heap *heap, size_t block_size) {
    char *run = arena_take(&heap->chunks, PAGE_BYTES);
    if (!run) return false;
    ASAN_POISON_MEMORY_REGION(run, PAGE_BYTES);
    uint32_t start = (uintptr_t)run % HEAP_CHUNK_SIZE;
    struct page *page = &chunk_of(run)->pages[start / PAGE_BYTES];
    *page = (struct page){.start = start,
                          .untouched = start,
                          .capacity = (uint16_t)(PAGE_BYTES / block_size),
                          .block_size = (uint16_t)block_size};
    list_append(&heap->open_pages[size_class(block_size)], &page->link);
    return true;
}

static void close_page(struct heap *heap, struct page *page) {
    list_remove(&page->link);
    arena_put(&heap->chunks, (char *)chunk_of(page) + page->start, PAGE_BYTES);
    page->start = NO_PAGE;
}

/* Returns NULL if that needs another chunk. */
static ALWAYS_INLINE void *cut_from_chunks(struct heap *heap, size_t size) {
    if (UNLIKELY(size > HEAP_SLAB_MAX)) return arena_take(&heap->chunks, size);
    struct list *open_pages = &heap->open_pages[size_class(size)];
    if (UNLIKELY(list_is_empty(open_pages)) && !open_page(heap, size)) return NULL;
    struct page *page = CONTAINER_OF(open_pages->next, struct page, link);
    void *block = page->freed ? (void *)page->freed : (char *)chunk_of(page) + page->untouched;
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    if (page->freed) {
        page->freed = page->freed->next;
        prefetch(page->freed);
    } else {
        page->untouched += (uint32_t)size;
    }
    if (++page->live == page->capacity) list_remove(&page->link);
    return block;
}

static void *allocate_large(struct heap *heap, size_t size) {
    if (size <= HEAP_WIDE_MAX) return expanses_allocate(heap, size);
    heap->reserved += size;
    return heap->source->take(size, HEAP_CHUNK_SIZE, true);
}

void *heap_allocate(struct heap *heap, size_t size) {
    size = heap_round(size);
    heap->used += size;
    if (UNLIKELY(size > HEAP_RUN_MAX)) return allocate_large(heap, size);
    void *block;
    while (UNLIKELY(!(block = cut_from_chunks(heap, size)))) add_chunk(heap);
    return block;
}

static void free_in_page(struct heap *heap, struct free_block *block, size_t size) {
    struct page *page = page_of(block);
    block->next = page->freed;
    page->freed = block;
    ASAN_POISON_MEMORY_REGION(block, size);
    if (page->live == page->capacity && !page->is_draining)
        list_append(&heap->open_pages[size_class(size)], &page->link);
    if (--page->live == 0) close_page(heap, page);
}

void heap_free(struct heap *heap, void *block, size_t size) {
    size = heap_round(size);
    heap->used -= size;
    if (LIKELY(size <= HEAP_SLAB_MAX)) {
        free_in_page(heap, block, size);
    } else if (size <= HEAP_RUN_MAX) {
        arena_put(&heap->chunks, block, size);
    } else if (size <= HEAP_WIDE_MAX) {
        expanses_free(heap, block, size);
    } else {
        heap->reserved -= size;
        heap->source->give_back(block, size);
    }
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

static bool is_draining(const void *block, size_t size) {
    if (size <= HEAP_SLAB_MAX) return page_of(block)->is_draining;
    return size <= HEAP_RUN_MAX && chunk_of(block)->region.is_closed;
}

void *heap_relocate(struct heap *heap, void *block, size_t size) {
    struct relocation *relocation = &heap->relocation;
    size_t rounded = heap_round(size);
    relocation->seen_blocks++;
    relocation->seen_bytes += rounded;
    if (!is_draining(block, rounded) || relocation->allowance == 0) return block;

    void *moved;
    while (!(moved = cut_from_chunks(heap, rounded))) {
        if (heap->reserved + HEAP_CHUNK_SIZE > relocation->ceiling) {
            relocation->has_hit_ceiling = true;
            return block;
        }
        add_chunk(heap);
    }
    heap->used += rounded;
    relocation->allowance -= MIN(relocation->allowance, rounded);
    relocation->moved_blocks++;
    memcpy(moved, block, size);
    heap_free(heap, block, size);
    return moved;
}
