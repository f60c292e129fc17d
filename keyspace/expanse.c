#include "keyspace/expanse.h"

enum {
    EXPANSE_BYTES = 16 * 1024 * 1024,
    EXPANSE_PAGES = EXPANSE_BYTES / HEAP_WIDE_STEP,
    TRIMMED_AT_ONCE = HEAP_CHUNK_SIZE / HEAP_WIDE_STEP,
};

struct expanse {
    struct region region;
    struct list idle_link;
    size_t idle_count;
    bool is_idle[EXPANSE_PAGES];          /* Free, and resident. */
    struct run_note notes[EXPANSE_PAGES]; /* Not in the free pages, which they would keep resident. */
};

static struct expanse *expanse_of(const struct heap *heap, const void *address) {
    return CONTAINER_OF(arena_region_of(&heap->expanses, address), struct expanse, region);
}

void expanses_init(struct heap *heap) {
    list_init(&heap->idle_expanses);
    arena_init(&heap->expanses,
               (struct arena_shape){EXPANSE_BYTES, sizeof(struct expanse), __builtin_ctz(HEAP_WIDE_STEP),
                                    offsetof(struct expanse, notes), sizeof(struct run_note)});
}

static void add_expanse(struct heap *heap) {
    struct expanse *expanse = heap->source->take(EXPANSE_BYTES, EXPANSE_BYTES, false);
    list_init(&expanse->idle_link);
    expanse->idle_count = 0;
    for (size_t i = 0; i < EXPANSE_PAGES; i++) expanse->is_idle[i] = false;
    arena_add(&heap->expanses, &expanse->region);
    heap->reserved += sizeof *expanse;
}

/* Returns how many bytes it changed. The expanse that was used longest ago stays first in the list. */
static size_t set_idle(struct heap *heap, const void *start, size_t size, bool is_idle) {
    struct expanse *expanse = expanse_of(heap, start);
    bool *flags = &expanse->is_idle[(uintptr_t)start % EXPANSE_BYTES / HEAP_WIDE_STEP];
    size_t changed = 0;
    for (size_t i = 0; i < size / HEAP_WIDE_STEP; i++) {
        changed += flags[i] != is_idle;
        flags[i] = is_idle;
    }
    expanse->idle_count += is_idle ? changed : -changed;
    heap->idle_bytes += (is_idle ? changed : -changed) * HEAP_WIDE_STEP;
    if (is_idle || expanse->idle_count == 0) list_remove(&expanse->idle_link);
    if (is_idle) list_append(&heap->idle_expanses, &expanse->idle_link);
    return changed * HEAP_WIDE_STEP;
}

void *expanses_allocate(struct heap *heap, size_t rounded) {
    void *block;
    while (!(block = arena_take(&heap->expanses, rounded))) add_expanse(heap);
    heap->reserved += rounded - set_idle(heap, block, rounded, false);
    return block;
}

void expanses_free(struct heap *heap, void *block, size_t rounded) {
    set_idle(heap, block, rounded, true);
    arena_put(&heap->expanses, block, rounded);
}

bool expanses_trim(struct heap *heap) {
    if (list_is_empty(&heap->idle_expanses)) return false;
    struct expanse *expanse = expanse_of(heap, heap->idle_expanses.next);
    size_t first = 0, count = 0;
    while (!expanse->is_idle[first]) first++;
    while (count < MIN(TRIMMED_AT_ONCE, EXPANSE_PAGES - first) && expanse->is_idle[first + count]) count++;
    char *start = (char *)expanse + first * HEAP_WIDE_STEP;
    heap->source->forget(start, count * HEAP_WIDE_STEP);
    heap->reserved -= set_idle(heap, start, count * HEAP_WIDE_STEP, false);
    if (expanse->idle_count > 0 || !region_is_empty(&expanse->region)) return true;

    arena_remove(&heap->expanses, &expanse->region);
    heap->reserved -= sizeof *expanse;
    heap->source->give_back(expanse, EXPANSE_BYTES);
    return true;
}
