#include "keyspace/expanse.h"

enum {
    EXPANSE_BYTES = 16 * 1024 * 1024,
    EXPANSE_PAGES = EXPANSE_BYTES / HEAP_WIDE_STEP,
    TRIMMED_AT_ONCE = HEAP_CHUNK_SIZE / HEAP_WIDE_STEP,
    LARGEST_SYSTEM_PAGE = 64 * 1024 / HEAP_WIDE_STEP, /* Some arm64 kernels have those. */
};

enum __attribute__((packed)) page_state {
    PAGE_ABSENT,
    PAGE_IDLE, /* Free, and resident. */
    PAGE_TAKEN,
};

struct expanse {
    struct region region;
    struct list idle_link;
    size_t idle_count;
    enum page_state states[EXPANSE_PAGES];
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
    for (size_t i = 0; i < EXPANSE_PAGES; i++)
        expanse->states[i] = i * HEAP_WIDE_STEP < sizeof *expanse ? PAGE_TAKEN : PAGE_ABSENT;
    arena_add(&heap->expanses, &expanse->region);
    heap->reserved += sizeof *expanse;
}

/* Returns how many bytes began or ceased to be idle. The expanse that was used longest ago stays first in the
 * list. */
static size_t set_state(struct heap *heap, const void *start, size_t size, enum page_state state) {
    struct expanse *expanse = expanse_of(heap, start);
    enum page_state *states = &expanse->states[(uintptr_t)start % EXPANSE_BYTES / HEAP_WIDE_STEP];
    bool is_idle = state == PAGE_IDLE;
    size_t changed = 0;
    for (size_t i = 0; i < size / HEAP_WIDE_STEP; i++) {
        changed += (states[i] == PAGE_IDLE) != is_idle;
        states[i] = state;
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
    heap->reserved += rounded - set_state(heap, block, rounded, PAGE_TAKEN);
    return block;
}

void expanses_free(struct heap *heap, void *block, size_t rounded) {
    set_state(heap, block, rounded, PAGE_IDLE);
    arena_put(&heap->expanses, block, rounded);
}

bool expanses_trim(struct heap *heap) {
    if (list_is_empty(&heap->idle_expanses)) return false;
    struct expanse *expanse = expanse_of(heap, heap->idle_expanses.next);
    const enum page_state *states = expanse->states;
    size_t first = 0;
    while (states[first] != PAGE_IDLE) first++;
    size_t end = first;
    while (end < MIN(first + TRIMMED_AT_ONCE, EXPANSE_PAGES) && states[end] == PAGE_IDLE) end++;
    /* The system takes back only whole pages of its own, so name again the free neighbours that share one. */
    while (first % LARGEST_SYSTEM_PAGE != 0 && states[first - 1] != PAGE_TAKEN) first--;
    while (end % LARGEST_SYSTEM_PAGE != 0 && states[end] != PAGE_TAKEN) end++;
    char *start = (char *)expanse + first * HEAP_WIDE_STEP;
    heap->source->forget(start, (end - first) * HEAP_WIDE_STEP);
    heap->reserved -= set_state(heap, start, (end - first) * HEAP_WIDE_STEP, PAGE_ABSENT);
    if (expanse->idle_count > 0 || !region_is_empty(&expanse->region)) return true;

    arena_remove(&heap->expanses, &expanse->region);
    heap->reserved -= sizeof *expanse;
    heap->source->give_back(expanse, EXPANSE_BYTES);
    return true;
}
