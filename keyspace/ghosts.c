#include "keyspace/ghosts.h"

enum {
    SLOTS_PER_KEY = 2,
    ADDITIONS_PER_PAGE = GHOSTS_PAGE_BYTES / 8,
    PAGES_FREED_AT_ONCE = 1024,
    FINGERPRINTS = (1 << (8 - GHOSTS_NUMBER_BITS)) - 1, /* Zero is for an empty slot. */
};

static unsigned fingerprint(uint64_t hash) {
    return 1 + (unsigned)((hash & UINT16_MAX) * FINGERPRINTS >> 16);
}

static size_t top_bit(size_t number) {
    return (size_t)1 << (63 - __builtin_clzll(number));
}

static uint8_t *slot_of(const struct ghosts *ghosts, uint64_t hash) {
    size_t half = top_bit(ghosts->page_count), page = hash >> 32 & (2 * half - 1);
    return &ghosts->pages[page < ghosts->page_count ? page : page - half][(hash >> 16) % GHOSTS_PAGE_BYTES];
}

static void resize_directory(struct ghosts *ghosts, size_t capacity) {
    uint8_t **pages = capacity > 0 ? heap_allocate(ghosts->heap, capacity * sizeof *pages) : NULL;
    for (size_t i = 0; i < MIN(ghosts->page_count, capacity); i++) pages[i] = ghosts->pages[i];
    if (ghosts->pages) heap_free(ghosts->heap, ghosts->pages, ghosts->page_capacity * sizeof *pages);
    ghosts->pages = pages;
    ghosts->page_capacity = capacity;
}

static void add_page(struct ghosts *ghosts) {
    size_t count = ghosts->page_count;
    if (count == ghosts->page_capacity) resize_directory(ghosts, MAX(2 * count, 1));
    uint8_t *page = ghosts->pages[count] = heap_allocate(ghosts->heap, GHOSTS_PAGE_BYTES);
    if (count == 0) {
        memset(page, 0, GHOSTS_PAGE_BYTES);
    } else { /* It takes over half the hashes of another page, and no slot says which half it is of. */
        memcpy(page, ghosts->pages[count - top_bit(count)], GHOSTS_PAGE_BYTES);
    }
    ghosts->page_count++;
    ghosts->added_since_growth = 0;
}

static void shrink(struct ghosts *ghosts, size_t count) {
    while (ghosts->page_count > count)
        heap_free(ghosts->heap, ghosts->pages[--ghosts->page_count], GHOSTS_PAGE_BYTES);
    if (count <= ghosts->page_capacity / 4) resize_directory(ghosts, count);
}

void ghosts_fit(struct ghosts *ghosts, size_t keys) {
    /* A few keys get no page: evicting them all might not pay for it. */
    size_t wanted = ghosts->wanted_pages = (keys * SLOTS_PER_KEY + GHOSTS_PAGE_BYTES / 2) / GHOSTS_PAGE_BYTES;
    size_t allowed = wanted + wanted / 4;
    if (ghosts->page_count > allowed)
        shrink(ghosts, ghosts->page_count - MIN(ghosts->page_count - allowed, PAGES_FREED_AT_ONCE));
}

size_t ghosts_compact(struct ghosts *ghosts, size_t first) {
    if (!ghosts->pages) return 0;
    ghosts->pages = heap_relocate(ghosts->heap, ghosts->pages, ghosts->page_capacity * sizeof *ghosts->pages);
    size_t end = MIN(first + 256, ghosts->page_count);
    for (size_t i = first; i < end; i++)
        ghosts->pages[i] = heap_relocate(ghosts->heap, ghosts->pages[i], GHOSTS_PAGE_BYTES);
    return end < ghosts->page_count ? end : 0;
}

void ghosts_release(struct ghosts *ghosts) {
    ghosts->wanted_pages = 0;
    shrink(ghosts, 0);
}

void ghosts_add(struct ghosts *ghosts, uint64_t hash, unsigned number) {
    assert(number < 1 << GHOSTS_NUMBER_BITS);
    if (ghosts->page_count < ghosts->wanted_pages && ++ghosts->added_since_growth >= ADDITIONS_PER_PAGE)
        add_page(ghosts);
    if (ghosts->page_count > 0)
        *slot_of(ghosts, hash) = (uint8_t)(fingerprint(hash) << GHOSTS_NUMBER_BITS | number);
}

bool ghosts_take(struct ghosts *ghosts, uint64_t hash, unsigned *number) {
    uint8_t *slot = slot_of(ghosts, hash);
    if (*slot >> GHOSTS_NUMBER_BITS != fingerprint(hash)) return false;
    *number = *slot & ((1 << GHOSTS_NUMBER_BITS) - 1);
    *slot = 0;
    return true;
}
