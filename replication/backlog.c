#include "replication/backlog.h"

#include <assert.h>

enum {
    BLOCK_CAPACITY = 64 * 1024 /* Leaves room for the unit that fills the block. */
};

struct block {
    struct list link;
    uint64_t start;
    struct buffer bytes;
};

static struct block *block_at(const struct list *link) {
    return CONTAINER_OF(link, struct block, link);
}

void backlog_add_block(struct backlog *backlog) {
    struct block *block = memory_allocate(&backlog->memory, sizeof *block);
    *block = (struct block){.start = backlog->end, .bytes.memory = &backlog->memory};
    buffer_reserve(&block->bytes, BLOCK_CAPACITY);
    if (backlog->tail) backlog->largest_block = MAX(backlog->largest_block, backlog->tail->length);
    list_append(&backlog->blocks, &block->link);
    backlog->tail = &block->bytes;
}

static void free_block(struct backlog *backlog, struct block *block) {
    list_remove(&block->link);
    buffer_release(&block->bytes);
    memory_free(&backlog->memory, block, sizeof *block);
}

void backlog_init(struct backlog *backlog, uint64_t offset) {
    *backlog = (struct backlog){.start = offset, .end = offset};
    list_init(&backlog->blocks);
    backlog_add_block(backlog);
}

void backlog_destroy(struct backlog *backlog) {
    LIST_EACH(link, &backlog->blocks) free_block(backlog, block_at(link));
}

void backlog_restart(struct backlog *backlog, uint64_t offset) {
    backlog_destroy(backlog);
    struct memory memory = backlog->memory;
    backlog_init(backlog, offset);
    backlog->memory.free_large = memory.free_large;
}

void backlog_append_units(struct backlog *backlog, struct slice records) {
    if (backlog->tail->length > 0 && backlog->tail->length + records.length > BLOCK_CAPACITY)
        backlog_add_block(backlog);
    buffer_append(backlog->tail, records);
    backlog->end += records.length;
    backlog_end_unit(backlog);
}

struct slice backlog_read(const struct backlog *backlog, uint64_t offset) {
    assert(offset >= backlog->start && offset < backlog->end);
    const struct block *block = block_at(backlog->blocks.previous);
    while (block->start > offset) block = block_at(block->link.previous);
    return slice_skip(buffer_slice(&block->bytes), offset - block->start);
}

void backlog_trim(struct backlog *backlog, size_t budget, uint64_t needed) {
    LIST_EACH(link, &backlog->blocks) {
        struct block *block = block_at(link);
        uint64_t block_end = block->start + block->bytes.length;
        if (backlog->memory.used <= budget || &block->bytes == backlog->tail || block_end > needed) return;
        backlog->start = block_end;
        free_block(backlog, block);
    }
}
