#include "keyspace/drain.h"

#include "keyspace/chunk.h"

#include <assert.h>

enum {
    UNFILLABLE_BYTES = PAGE_BYTES, /* Of each chunk. */
    LEAST_GAIN_SHARE = 64,
};

/* The first page in use from `page` on, or NULL. */
static struct page *page_in_use(struct chunk *chunk, struct page *page) {
    while (page < chunk->pages + PAGES_PER_CHUNK && page->start == NO_PAGE) page++;
    return page < chunk->pages + PAGES_PER_CHUNK ? page : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name that the macro declares. */
#define EACH_PAGE(each, chunk) \
    for (struct page *each = page_in_use(chunk, (chunk)->pages); each; each = page_in_use(chunk, each + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

static struct drain_class *class_of(struct drain *drain, const struct page *page) {
    return &drain->classes[size_class(page->block_size)];
}

static void set_page(struct heap *heap, struct page *page, bool is_draining) {
    if (page->is_draining == is_draining) return;
    page->is_draining = is_draining;
    list_remove(&page->link);
    if (!is_draining && page->live < page->capacity)
        list_append(&heap->open_pages[size_class(page->block_size)], &page->link);
}

void drain_set_chunk(struct heap *heap, struct region *chunk, bool is_draining) {
    arena_set_closed(&heap->chunks, chunk, is_draining);
    EACH_PAGE(page, chunk_of(chunk)) set_page(heap, page, is_draining);
}

static size_t holes_in(struct chunk *chunk) {
    size_t holes = chunk->region.free_granules * HEAP_RUN_STEP;
    EACH_PAGE(page, chunk) holes += (size_t)(page->capacity - page->live) * page->block_size;
    return holes;
}

static size_t grade_of(size_t holes) {
    return DRAIN_GRADES - 1 - holes / (HEAP_CHUNK_SIZE / DRAIN_GRADES);
}

static void survey(struct drain *drain, struct chunk *chunk) {
    size_t holes = holes_in(chunk);
    drain->holes += holes - MIN(holes, UNFILLABLE_BYTES);
    drain->chunks_by_grade[grade_of(holes)]++;
    if (chunk->region.free_granules >= drain->refuge.free_granules)
        drain->refuge = (struct drain_refuge){(uintptr_t)chunk, chunk->region.free_granules, grade_of(holes)};
    EACH_PAGE(page, chunk) {
        class_of(drain, page)->pages++;
        class_of(drain, page)->live += page->live;
        class_of(drain, page)->room += (size_t)(page->capacity - page->live);
    }
}

static void set_quotas(struct drain *drain) {
    if (drain->refuge.address) drain->chunks_by_grade[drain->refuge.grade]--;
    /* Holes never fill perfectly. */
    size_t quota = (drain->holes - drain->holes / 8) / HEAP_CHUNK_SIZE;
    quota = MIN(quota, MAX(quota >> drain->caution, 1));
    for (size_t grade = 0; grade < DRAIN_GRADES; grade++) {
        drain->chunks_by_grade[grade] = MIN(drain->chunks_by_grade[grade], quota);
        quota -= drain->chunks_by_grade[grade];
    }
}

/* A draining page's holes are lost, and its blocks need as many others. */
static void charge_for(struct drain *drain, const struct page *page) {
    class_of(drain, page)->room -= MIN(class_of(drain, page)->room, page->capacity);
}

static void choose_chunk(struct drain *drain, struct heap *heap, struct chunk *chunk) {
    /* It may have grown sparser since the survey. */
    size_t grade = grade_of(holes_in(chunk));
    while (grade < DRAIN_GRADES && drain->chunks_by_grade[grade] == 0) grade++;
    if (grade == DRAIN_GRADES || (uintptr_t)chunk == drain->refuge.address) return;
    drain->chunks_by_grade[grade]--;
    drain_set_chunk(heap, &chunk->region, true);
    EACH_PAGE(page, chunk) charge_for(drain, page);
}

static void choose_pages(struct drain *drain, struct heap *heap, struct chunk *chunk) {
    EACH_PAGE(page, chunk) {
        const struct drain_class *peers = class_of(drain, page);
        if (page->is_draining || peers->room < page->capacity || page->live * peers->pages > peers->live)
            continue;
        set_page(heap, page, true);
        charge_for(drain, page);
    }
}

static void enter(struct drain *drain, struct heap *heap, enum drain_stage stage) {
    drain->stage = stage;
    heap->next_chunk = heap->chunks.regions.next;
}

void drain_begin(struct drain *drain, struct heap *heap, unsigned caution) {
    *drain = (struct drain){.caution = caution};
    enter(drain, heap, DRAIN_SURVEYING);
}

void drain_end(struct drain *drain, struct heap *heap) {
    enter(drain, heap, DRAIN_REOPENING);
}

static void finish_stage(struct drain *drain, struct heap *heap) {
    if (drain->stage == DRAIN_SURVEYING) set_quotas(drain);
    bool is_worthwhile = drain->holes >= MAX(heap->used / LEAST_GAIN_SHARE, HEAP_CHUNK_SIZE);
    enter(drain, heap, drain->stage == DRAIN_SURVEYING && !is_worthwhile ? DRAIN_OVER : drain->stage + 1);
}

void drain_step(struct drain *drain, struct heap *heap) {
    assert(drain->stage != DRAIN_CHOSEN && drain->stage != DRAIN_OVER);
    if (heap->next_chunk == &heap->chunks.regions) {
        finish_stage(drain, heap);
        return;
    }
    struct chunk *chunk = chunk_of(heap->next_chunk);
    heap->next_chunk = heap->next_chunk->next;
    if (region_is_empty(&chunk->region)) return;
    switch (drain->stage) {
    case DRAIN_SURVEYING: survey(drain, chunk); break;
    case DRAIN_CHOOSING_CHUNKS: choose_chunk(drain, heap, chunk); break;
    case DRAIN_CHOOSING_PAGES: choose_pages(drain, heap, chunk); break;
    default: drain_set_chunk(heap, &chunk->region, false);
    }
}
