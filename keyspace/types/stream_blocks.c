#include "keyspace/types/stream_blocks.h"

enum {
    COUNT_BYTES = 1,
    INTEGER_LENGTH_MAX = 18, /* Leaves room for the sign and the tag. */
};

/* Without `at` it only measures. */
struct writer {
    char *at;
    size_t size;
};

/* A message on its way into a block. */
struct draft {
    struct stream_id id;
    size_t count;
    struct slice words;
    size_t names_size, values_size;
};

static void put_byte(struct writer *writer, uint64_t byte) {
    if (writer->at) writer->at[writer->size] = (char)byte;
    writer->size++;
}

static void put_number(struct writer *writer, uint64_t number) {
    for (; number >= PACK_MORE; number >>= 7) put_byte(writer, number | PACK_MORE);
    put_byte(writer, number);
}

static void put_bytes(struct writer *writer, struct slice bytes) {
    if (writer->at) slice_copy(writer->at + writer->size, bytes);
    writer->size += bytes.length;
}

static inline uint64_t take_number(struct slice *bytes) {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = (unsigned char)*bytes->data;
        *bytes = slice_skip(*bytes, 1);
        number |= byte % PACK_MORE << shift;
        if (LIKELY(byte < PACK_MORE)) return number;
    }
}

static struct slice take_bytes(struct slice *bytes, size_t length) {
    struct slice taken = {bytes->data, length};
    *bytes = slice_skip(*bytes, length);
    return taken;
}

static void put_value(struct writer *writer, struct slice value) {
    int64_t integer;
    if (value.length <= INTEGER_LENGTH_MAX && number_parse(value, &integer)) {
        put_number(writer, 2 * (uint64_t)(integer < 0 ? -2 * integer - 1 : 2 * integer) + 1);
    } else {
        put_number(writer, 2 * value.length);
        put_bytes(writer, value);
    }
}

struct slice stream_take_value(struct slice *values, char digits[NUMBER_TEXT_MAX]) {
    uint64_t tagged = take_number(values);
    if (tagged % 2 == 0) return take_bytes(values, tagged / 2);
    int64_t half = (int64_t)(tagged / 4);
    return (struct slice){digits, number_format(digits, tagged / 2 % 2 ? -half - 1 : half)};
}

static void put_names(struct writer *writer, const struct draft *draft) {
    put_number(writer, draft->count);
    put_number(writer, draft->names_size);
    for (struct slice words = draft->words; words.length > 0; pack_take(&words)) {
        struct slice name = pack_take(&words);
        put_number(writer, name.length);
        put_bytes(writer, name);
    }
}

static struct stream_names take_names(struct slice *bytes) {
    size_t count = take_number(bytes);
    return (struct stream_names){count, take_bytes(bytes, take_number(bytes))};
}

/* All that precedes the values. */
static void put_heading(struct writer *writer, const struct draft *draft, struct stream_id base,
                        bool has_own_names) {
    struct writer names = {0};
    if (has_own_names) put_names(&names, draft);
    put_number(writer, draft->id.ms - base.ms);
    put_number(writer, draft->id.sequence - (draft->id.ms == base.ms ? base.sequence : 0));
    put_number(writer, 2 * (names.size + draft->values_size) + has_own_names);
    if (has_own_names) put_names(writer, draft);
}

static void put_values(struct writer *writer, const struct draft *draft) {
    for (struct slice words = draft->words; words.length > 0; put_value(writer, pack_take(&words)))
        pack_take(&words);
}

static struct stream_block block_of(const struct entry *entry) {
    struct slice bytes = slice_skip(entry_value(entry), COUNT_BYTES);
    struct stream_names names = take_names(&bytes);
    return (struct stream_block){stream_id_of(entry_key(entry)), names, bytes};
}

static size_t count_of(const struct entry *entry) {
    return (unsigned char)*entry_value(entry).data;
}

static ALWAYS_INLINE struct stream_message take_message(struct stream_block *block) {
    struct stream_message message = {block->base, block->names};
    uint64_t later = take_number(&block->messages);
    message.id.ms += later;
    message.id.sequence = take_number(&block->messages) + (later == 0 ? block->base.sequence : 0);
    uint64_t tagged = take_number(&block->messages);
    message.values = take_bytes(&block->messages, tagged / 2);
    if (tagged % 2) message.names = take_names(&message.values);
    return message;
}

/* Passes over the messages before `id`, and counts them. */
static size_t skip_before(struct stream_block *block, struct stream_id id) {
    size_t count = 0;
    for (struct stream_block rest = *block;
         rest.messages.length > 0 && stream_id_before(take_message(&rest).id, id); count++)
        block->messages = rest.messages;
    return count;
}

static struct tree_cursor last_block(const struct tree *blocks) {
    return tree_at(blocks, blocks->count - 1);
}

/* The block where that message would be, or else the first. */
static struct tree_cursor block_for(const struct tree *blocks, struct stream_id id) {
    struct tree_cursor next = stream_id_seek(blocks, id), previous = next;
    if (!next.entry) return last_block(blocks);
    if (stream_id_equal(stream_id_at(&next), id)) return next;
    tree_previous(&previous);
    return previous.entry ? previous : next;
}

static void enter_block(struct stream_reader *reader) {
    if (!reader->cursor.entry) return;
    reader->block = block_of(reader->cursor.entry);
    if (!reader->is_backward) return;
    reader->left = 0;
    for (struct stream_block rest = reader->block; rest.messages.length > 0; reader->left++) {
        reader->offsets[reader->left] = (uint16_t)(rest.messages.data - reader->block.messages.data);
        if (stream_id_before(reader->last, take_message(&rest).id)) break;
    }
}

void stream_reader_open(struct stream_reader *reader, const struct tree *blocks, struct stream_id first,
                        struct stream_id last, bool is_backward) {
    reader->first = first;
    reader->last = last;
    reader->is_backward = is_backward;
    reader->cursor = block_for(blocks, is_backward ? last : first);
    enter_block(reader);
    if (reader->cursor.entry && !is_backward) skip_before(&reader->block, first);
}

bool stream_reader_next(struct stream_reader *reader, struct stream_message *message) {
    while (reader->cursor.entry) {
        if (!reader->is_backward && reader->block.messages.length > 0) {
            *message = take_message(&reader->block);
            return !stream_id_before(reader->last, message->id);
        }
        if (reader->is_backward && reader->left > 0) {
            struct stream_block rest = reader->block;
            rest.messages = slice_skip(rest.messages, reader->offsets[--reader->left]);
            *message = take_message(&rest);
            return !stream_id_before(message->id, reader->first);
        }
        (reader->is_backward ? tree_previous : tree_next)(&reader->cursor);
        enter_block(reader);
    }
    return false;
}

bool stream_blocks_find(const struct tree *blocks, struct stream_id id, struct stream_message *message) {
    struct stream_reader reader;
    stream_reader_open(&reader, blocks, id, id, false);
    return stream_reader_next(&reader, message);
}

bool stream_blocks_end(const struct tree *blocks, bool is_last, struct stream_message *message) {
    struct stream_reader reader;
    *message = (struct stream_message){STREAM_ID_MIN};
    stream_reader_open(&reader, blocks, STREAM_ID_MIN, STREAM_ID_MAX, is_last);
    return stream_reader_next(&reader, message);
}

size_t stream_blocks_count_oldest(const struct tree *blocks, struct stream_trim trim) {
    size_t count = 0, cut_rank = trim.has_id ? block_for(blocks, trim.id).rank : blocks->count;
    for (struct tree_cursor at = tree_at(blocks, 0); at.entry; tree_next(&at)) {
        size_t whole = count_of(at.entry), part = whole;
        if (at.rank >= cut_rank) {
            struct stream_block block = block_of(at.entry);
            part = skip_before(&block, trim.id);
        }
        part = MIN(part, trim.most - count);
        if (part < whole) return count + (trim.whole_blocks ? 0 : part);
        count += whole;
    }
    return count;
}

static struct draft take_draft(struct stream_id id, size_t count, struct slice *words) {
    struct draft draft = {id, count, *words};
    struct writer values = {0};
    for (size_t i = 0; i < count; i++) {
        draft.names_size += pack_size(pack_take(words).length);
        put_value(&values, pack_take(words));
    }
    draft.words.length -= words->length;
    draft.values_size = values.size;
    return draft;
}

static bool has_names(const struct draft *draft, struct stream_names names) {
    if (draft->count != names.count) return false;
    for (struct slice words = draft->words; words.length > 0; pack_take(&words))
        if (!slice_equal(pack_take(&words), pack_take(&names.pack))) return false;
    return true;
}

/* entry_reshape for a block that then has `count` messages. Returns where the inserted bytes go. */
static char *reshape(struct tree *blocks, struct heap *heap, struct tree_cursor at, size_t offset,
                     size_t removed, size_t inserted, size_t count) {
    struct entry *entry = entry_reshape(heap, at.entry, offset, removed, inserted);
    if (entry != at.entry) tree_repoint(blocks, at.order, at.entry, entry);
    char *value = entry_writable_value(entry);
    *value = (char)count;
    return value + offset;
}

static bool append_to_last(struct tree *blocks, struct heap *heap, const struct draft *draft) {
    struct tree_cursor last = last_block(blocks);
    if (!last.entry || count_of(last.entry) == STREAM_BLOCK_MESSAGES) return false;
    struct stream_block block = block_of(last.entry);
    bool has_own_names = !has_names(draft, block.names);
    struct writer heading = {0};
    put_heading(&heading, draft, block.base, has_own_names);
    size_t length = entry_value(last.entry).length, size = heading.size + draft->values_size;
    if (length + size > STREAM_BLOCK_BYTES) return false;

    struct writer writer = {reshape(blocks, heap, last, length, 0, size, count_of(last.entry) + 1)};
    put_heading(&writer, draft, block.base, has_own_names);
    put_values(&writer, draft);
    return true;
}

static void put_block_heading(struct writer *writer, const struct draft *first) {
    put_byte(writer, 1);
    put_names(writer, first);
    put_heading(writer, first, first->id, false);
}

void stream_blocks_append(struct tree *blocks, struct heap *heap, struct stream_id id, size_t count,
                          struct slice *words) {
    struct draft draft = take_draft(id, count, words);
    if (append_to_last(blocks, heap, &draft)) return;
    struct writer heading = {0};
    put_block_heading(&heading, &draft);
    struct entry *entry = entry_create(heap, STREAM_ID_WORD(id), VALUE_STRING);
    entry = entry_reshape(heap, entry, 0, 0, heading.size + draft.values_size);
    struct writer writer = {entry_writable_value(entry)};
    put_block_heading(&writer, &draft);
    put_values(&writer, &draft);
    tree_insert(blocks, heap, stream_id_order(id), entry);
}

size_t stream_blocks_copy(struct tree *blocks, struct heap *heap, const struct tree *from,
                          struct stream_id *last, size_t bytes) {
    struct tree_cursor at = block_for(from, *last);
    if (at.entry && !stream_id_before(*last, stream_id_at(&at))) {
        struct stream_block rest = block_of(at.entry);
        skip_before(&rest, stream_id_next(*last));
        if (rest.messages.length > 0) return 0;
        tree_next(&at);
    }
    size_t count = 0;
    for (size_t copied = 0; at.entry && copied < bytes; tree_next(&at)) {
        struct slice value = entry_value(at.entry);
        tree_insert(blocks, heap, at.order,
                    entry_set_string(heap, NULL, entry_key(at.entry), value, NO_DEADLINE));
        copied += value.length;
        count += count_of(at.entry);
    }
    struct stream_message message;
    if (count > 0 && stream_blocks_end(blocks, true, &message)) *last = message.id;
    return count;
}

/* Cuts `count` messages out of a block, from the first of `rest` on. */
static void cut(struct tree *blocks, struct heap *heap, struct tree_cursor at, struct stream_block rest,
                size_t count) {
    if (count == count_of(at.entry)) {
        entry_free(heap, tree_remove(blocks, heap, at.order, entry_key(at.entry)));
        return;
    }
    const char *start = rest.messages.data;
    for (size_t i = 0; i < count; i++) take_message(&rest);
    reshape(blocks, heap, at, (size_t)(start - entry_value(at.entry).data),
            (size_t)(rest.messages.data - start), 0, count_of(at.entry) - count);
}

bool stream_blocks_delete(struct tree *blocks, struct heap *heap, struct stream_id id) {
    struct tree_cursor at = block_for(blocks, id);
    if (!at.entry) return false;
    struct stream_block rest = block_of(at.entry);
    skip_before(&rest, id);
    struct stream_block next = rest;
    if (next.messages.length == 0 || !stream_id_equal(take_message(&next).id, id)) return false;
    cut(blocks, heap, at, rest, 1);
    return true;
}

void stream_blocks_drop_oldest(struct tree *blocks, struct heap *heap, size_t count) {
    while (count > 0) {
        struct tree_cursor first = tree_at(blocks, 0);
        size_t part = MIN(count, count_of(first.entry));
        cut(blocks, heap, first, block_of(first.entry), part);
        count -= part;
    }
}
