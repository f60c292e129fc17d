#include "keyspace/types/deque.h"

enum {
    BLOCK_BYTES = 4096,
    /* A fuller block is not moved to make room, since that would soon be needed again. */
    MOVED_BYTES_MAX = BLOCK_BYTES * 7 / 8,
    BLOCKS_PER_STEP = 500,
};

/* Never empty. Its weight in the rope is its count, except at either end: there it may lag, so that a push or
 * a pop leaves the rope alone. */
struct deque_block {
    struct rope_node node;
    char *bytes;
    uint32_t count, capacity;
    uint32_t start, end; /* Of the bytes in use. */
};

struct site {
    struct deque *deque;
    struct heap *heap;
};

static struct deque_block *block_of(struct rope_node *node) {
    return (struct deque_block *)node;
}

static struct deque_block *end_block(const struct deque *deque, enum side side) {
    return block_of(deque->blocks.ends[side]);
}

static struct deque_block *neighbour_of(const struct deque_block *block, enum side side) {
    return block_of(rope_neighbour(&block->node, side));
}

static struct slice contents_of(const struct deque_block *block) {
    return (struct slice){block->bytes + block->start, block->end - block->start};
}

/* `*index` becomes the element's index within the block. */
static struct deque_block *find_block(const struct deque *deque, size_t *index) {
    struct deque_block *first = end_block(deque, SIDE_FRONT), *last = end_block(deque, SIDE_BACK);
    if (*index < first->count) return first;
    if (*index >= deque->object.count - last->count) {
        *index -= deque->object.count - last->count;
        return last;
    }
    *index = *index - first->count + first->node.weight;
    return block_of(rope_find(&deque->blocks, index));
}

/* Where the block's first `count` elements end. */
static uint32_t offset_after(const struct deque_block *block, size_t count) {
    bool is_near_front = 2 * count <= block->count;
    const char *at = block->bytes + (is_near_front ? block->start : block->end);
    if (is_near_front) {
        for (size_t i = 0; i < count; i++) deque_step(&at, SIDE_BACK);
    } else {
        for (size_t i = block->count; i > count; i--) deque_step(&at, SIDE_FRONT);
    }
    return (uint32_t)(at - block->bytes);
}

static size_t framed_size(struct slice word) {
    return 2 * pack_size(word.length) - word.length;
}

static char *put_framed(char *at, struct slice word) {
    char *end = pack_put(at, word);
    for (size_t width = (size_t)(end - at) - word.length; width > 0; width--) *end++ = at[width - 1];
    return end;
}

/* Spare room is in proportion to the whole list: a short one wastes little, and a long one moves nothing. */
static size_t roomy_capacity(const struct deque *deque, size_t used) {
    return heap_round(MAX(used, MIN(used + deque->stored / 8, BLOCK_BYTES)));
}

/* Moves the block's contents to a new allocation, with all the room on one side. */
static void resize(struct heap *heap, struct deque_block *block, size_t capacity, enum side room) {
    struct slice contents = contents_of(block);
    char *bytes = heap_allocate(heap, capacity);
    block->start = room == SIDE_FRONT ? (uint32_t)(capacity - contents.length) : 0;
    block->end = block->start + (uint32_t)contents.length;
    slice_copy(bytes + block->start, contents);
    heap_free(heap, block->bytes, block->capacity);
    block->bytes = bytes;
    block->capacity = (uint32_t)capacity;
}

/* For a block that will not grow soon. */
static void settle(struct heap *heap, struct deque_block *block) {
    size_t capacity = heap_round(contents_of(block).length);
    if (capacity < block->capacity) resize(heap, block, capacity, SIDE_BACK);
    rope_weigh(&block->node, block->count);
}

/* The caller fills it, from the side of `neighbour`. */
static struct deque_block *add_block(struct site site, struct deque_block *neighbour, enum side side,
                                     size_t capacity) {
    struct deque_block *block = heap_allocate(site.heap, sizeof *block);
    uint32_t start = side == SIDE_FRONT ? (uint32_t)capacity : 0;
    *block = (struct deque_block){.bytes = heap_allocate(site.heap, capacity),
                                  .capacity = (uint32_t)capacity,
                                  .start = start,
                                  .end = start};
    rope_insert(&site.deque->blocks, neighbour ? &neighbour->node : NULL, side, &block->node);
    return block;
}

static void free_block(struct site site, struct deque_block *block) {
    rope_remove(&site.deque->blocks, &block->node);
    heap_free(site.heap, block->bytes, block->capacity);
    heap_free(site.heap, block, sizeof *block);
}

/* Returns a block with room on that side: this one, or a new one next to it. NULL stands for no blocks. */
static struct deque_block *make_room(struct site site, struct deque_block *block, enum side side,
                                     size_t size) {
    if (block) {
        if (LIKELY(size <= (side == SIDE_FRONT ? block->start : block->capacity - block->end))) return block;
        size_t used = contents_of(block).length + size;
        if (used <= MOVED_BYTES_MAX) {
            resize(site.heap, block, roomy_capacity(site.deque, used), side);
            return block;
        }
        settle(site.heap, block);
    }
    return add_block(site, block, side, roomy_capacity(site.deque, size));
}

static void count_element(struct deque *deque, struct deque_block *block, struct slice word) {
    block->count++;
    deque->object.count++;
    deque->stored += framed_size(word);
}

/* Returns the block that took the last word. */
static struct deque_block *append(struct site site, struct deque_block *block, struct slice words) {
    while (words.length > 0) {
        struct slice word = pack_take(&words);
        block = make_room(site, block, SIDE_BACK, framed_size(word));
        block->end = (uint32_t)(put_framed(block->bytes + block->end, word) - block->bytes);
        count_element(site.deque, block, word);
    }
    return block;
}

/* A pack cannot be read backwards. So the words go in together if they fit in one block, and are otherwise
 * appended to a new one. */
static void prepend(struct site site, struct slice words) {
    size_t size = 0;
    for (struct slice rest = words; rest.length > 0 && size <= BLOCK_BYTES;)
        size += framed_size(pack_take(&rest));
    struct deque_block *first = end_block(site.deque, SIDE_FRONT);
    if (size > BLOCK_BYTES) {
        settle(site.heap, first);
        struct slice rest = words;
        first = add_block(site, first, SIDE_FRONT, roomy_capacity(site.deque, framed_size(pack_take(&rest))));
        first->start = first->end = 0;
        settle(site.heap, append(site, first, words));
        return;
    }
    first = make_room(site, first, SIDE_FRONT, size);
    first->start -= (uint32_t)size;
    for (char *at = first->bytes + first->start; words.length > 0;) {
        struct slice word = pack_take(&words);
        at = put_framed(at, word);
        count_element(site.deque, first, word);
    }
}

/* Removes `count` elements, starting at that side of `block`. */
static void drop(struct site site, struct deque_block *block, enum side side, size_t count) {
    site.deque->object.count -= count;
    while (count > 0 && count >= block->count) {
        struct deque_block *next = neighbour_of(block, side_opposite(side));
        count -= block->count;
        site.deque->stored -= contents_of(block).length;
        free_block(site, block);
        block = next;
    }
    if (count == 0) return;
    size_t before = contents_of(block).length;
    if (side == SIDE_FRONT) {
        block->start = offset_after(block, count);
    } else {
        block->end = offset_after(block, block->count - count);
    }
    block->count -= (uint32_t)count;
    site.deque->stored -= before - contents_of(block).length;
}

static void append_contents(struct deque_block *block, struct slice contents, uint32_t count) {
    slice_copy(block->bytes + block->end, contents);
    block->end += (uint32_t)contents.length;
    block->count += count;
}

/* Makes a block end just before an element, which is not the first, and returns that block. */
static struct deque_block *split_before(struct site site, size_t index) {
    struct deque_block *block = find_block(site.deque, &index);
    if (index == 0) return neighbour_of(block, SIDE_FRONT);
    uint32_t end = offset_after(block, index);
    struct slice moved = {block->bytes + end, block->end - end};
    append_contents(add_block(site, block, SIDE_BACK, heap_round(moved.length)), moved,
                    block->count - (uint32_t)index);
    block->end = end;
    block->count = (uint32_t)index;
    return block;
}

/* Joins the next block to this one, if they fit in one. Returns the one that then holds its elements. */
static struct deque_block *join_next(struct site site, struct deque_block *block) {
    struct deque_block *next = neighbour_of(block, SIDE_BACK);
    if (!next) return block;
    struct slice moved = contents_of(next);
    size_t used = contents_of(block).length + moved.length;
    if (used > BLOCK_BYTES) {
        settle(site.heap, block);
        return next;
    }
    if (moved.length > block->capacity - block->end) resize(site.heap, block, heap_round(used), SIDE_BACK);
    append_contents(block, moved, next->count);
    free_block(site, next);
    return block;
}

static void splice_inside(struct site site, size_t index, size_t removed, struct slice words) {
    struct deque_block *block = split_before(site, index);
    drop(site, neighbour_of(block, SIDE_BACK), SIDE_FRONT, removed);
    block = append(site, block, words);
    /* The blocks on both sides of the cut may have shrunk, so their other neighbours are tried too. */
    struct deque_block *previous = neighbour_of(block, SIDE_FRONT);
    if (previous) block = join_next(site, previous);
    settle(site.heap, join_next(site, join_next(site, block)));
}

/* A list that was long once must not keep the room of one. */
static void shrink_ends(struct site site) {
    for (enum side side = SIDE_FRONT; side <= SIDE_BACK && site.deque->stored < BLOCK_BYTES; side++) {
        struct deque_block *block = end_block(site.deque, side);
        if (block && block->capacity > 4 * site.deque->stored + sizeof *block)
            resize(site.heap, block, roomy_capacity(site.deque, contents_of(block).length), side);
    }
}

void deque_splice(struct deque *deque, struct heap *heap, size_t index, size_t removed, struct slice words) {
    struct site site = {deque, heap};
    if (index + removed == deque->object.count) {
        drop(site, end_block(deque, SIDE_BACK), SIDE_BACK, removed);
        append(site, end_block(deque, SIDE_BACK), words);
    } else if (index == 0) {
        drop(site, end_block(deque, SIDE_FRONT), SIDE_FRONT, removed);
        if (words.length > 0) prepend(site, words);
    } else {
        splice_inside(site, index, removed, words);
    }
    if (removed > 0) shrink_ends(site);
}

static bool free_some(struct heap *heap, struct garbage *garbage) {
    struct deque *deque = CONTAINER_OF(garbage, struct deque, object.garbage);
    for (size_t i = 0; i < BLOCKS_PER_STEP && deque->blocks.root; i++)
        free_block((struct site){deque, heap}, end_block(deque, SIDE_FRONT));
    if (deque->blocks.root) return false;
    heap_free(heap, deque, sizeof *deque);
    return true;
}

struct deque *deque_create(struct heap *heap, uint64_t seed) {
    struct deque *deque = heap_allocate(heap, sizeof *deque);
    *deque = (struct deque){.object.garbage = {free_some}, .blocks.random = {seed}};
    return deque;
}

bool deque_compact_some(struct deque *deque, struct heap *heap, uint64_t *index) {
    if (*index >= deque->object.count) return true;
    size_t within = *index;
    struct deque_block *block = find_block(deque, &within);
    *index -= within;
    for (size_t i = 0; i < BLOCKS_PER_STEP && block; i++) {
        struct deque_block *moved = heap_relocate(heap, block, sizeof *block);
        rope_repoint(&deque->blocks, &block->node, &moved->node);
        moved->bytes = heap_relocate(heap, moved->bytes, moved->capacity);
        *index += moved->count;
        block = neighbour_of(moved, SIDE_BACK);
    }
    return !block;
}

static struct deque_cursor cursor_in(const struct deque_block *block, uint32_t offset, enum side toward) {
    return (struct deque_cursor){block, block->bytes + offset,
                                 block->bytes + (toward == SIDE_BACK ? block->end : block->start), toward};
}

struct deque_cursor deque_seek(const struct deque *deque, size_t index, enum side toward) {
    const struct deque_block *block = find_block(deque, &index);
    return cursor_in(block, offset_after(block, index + (toward == SIDE_FRONT)), toward);
}

void deque_enter_next_block(struct deque_cursor *cursor) {
    const struct deque_block *block = neighbour_of(cursor->block, cursor->toward);
    *cursor = cursor_in(block, cursor->toward == SIDE_BACK ? block->start : block->end, cursor->toward);
}
