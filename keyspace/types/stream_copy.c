/* Walks through a whole stream: to copy it in steps, and for its digest.
 *
 * A copy gets the messages, then the history, and then each member in turn, a consumer with what it has
 * pending. So until the history is sent, the copy holds just the stream's oldest messages. */
#include "keyspace/types/stream.h"

#include <assert.h>

/* What a value_cursor holds. */
struct position {
    uint64_t serial;       /* Of the member to send next. 0 during the messages. */
    struct stream_id sent; /* The last message, or the last that is pending for this member. */
};
static_assert(sizeof(struct position) == sizeof(struct value_cursor), "one is copied into the other");

struct copier {
    const struct stream *stream;
    struct key key;
    struct position position;
    struct buffer words; /* Of the next record. */
    struct buffer *records;
    size_t full_at;
};

static bool is_full(const struct copier *copier) {
    return copier->records->length + copier->words.length >= copier->full_at;
}

static void emit(struct copier *copier, enum change_kind kind, size_t number) {
    if (copier->words.length == 0) return;
    change_encode(copier->records, &(struct change){kind, CAUSE_SYNC, copier->key,
                                                    buffer_slice(&copier->words), (int64_t)number});
    copier->words.length = 0;
}

static void append_message(struct buffer *words, struct stream_message message) {
    stream_id_append(words, message.id);
    for (char digits[NUMBER_TEXT_MAX]; message.values.length > 0;) {
        pack_append(words, pack_take(&message.names.pack));
        pack_append(words, stream_take_value(&message.values, digits));
    }
}

static void copy_messages(struct copier *copier) {
    struct stream_reader reader = {0};
    struct stream_message message;
    size_t fields = 0;
    stream_reader_open(&reader, &copier->stream->blocks, copier->position.sent, STREAM_ID_MAX, false);
    /* A step ends with a block, so that stream_copy_blocks can go on from there. */
    while (!(is_full(copier) && reader.block.messages.length == 0) && stream_reader_next(&reader, &message)) {
        if (stream_id_equal(message.id, copier->position.sent)) continue;
        if (message.names.count != fields) emit(copier, CHANGE_XADD, fields);
        fields = message.names.count;
        append_message(&copier->words, message);
        copier->position.sent = message.id;
    }
    emit(copier, CHANGE_XADD, fields);
    if (is_full(copier)) return;
    stream_append_history(&copier->words, copier->stream->history);
    emit(copier, CHANGE_XSETID, 0);
    copier->position = (struct position){1};
}

/* Returns false if some of its pending messages are left. */
static bool copy_consumer(struct copier *copier, const struct entry *entry) {
    const struct stream_consumer *consumer = stream_struct_in(entry);
    const struct entry *group_entry = stream_member_from(&copier->stream->groups, consumer->member.group);
    const struct stream_group *group = stream_struct_in(group_entry);
    stream_append_consumer(&copier->words, entry_key(group_entry), entry_key(entry), consumer->activity);
    stream_append_progress(&copier->words, group->progress);
    /* Long names must not crowd out the deliveries. */
    size_t full_at = copier->words.length + MAX(copier->words.length, VALUE_COPY_BYTES);
    struct tree_cursor at = stream_id_seek(&consumer->member.pending, copier->position.sent);
    for (; at.entry && copier->words.length < full_at; tree_next(&at)) {
        const struct stream_pending *pending = stream_struct_in(at.entry);
        copier->position.sent = stream_id_at(&at);
        stream_append_delivery(&copier->words, copier->position.sent, pending->delivery);
    }
    emit(copier, CHANGE_XCLAIM, 0);
    return !at.entry;
}

/* Returns false if there is none left. */
static bool copy_member(struct copier *copier) {
    const struct entry *entry = stream_member_from(&copier->stream->groups, copier->position.serial);
    if (!entry) return false;
    const struct stream_member *member = stream_struct_in(entry);
    if (member->serial != copier->position.serial) copier->position = (struct position){member->serial};
    if (member->group == 0) {
        pack_append(&copier->words, entry_key(entry));
        stream_append_progress(&copier->words, ((const struct stream_group *)member)->progress);
        emit(copier, CHANGE_XGROUP_SETID, 0);
    } else if (!copy_consumer(copier, entry)) {
        return true;
    }
    copier->position = (struct position){member->serial + 1};
    return true;
}

bool stream_copy_some(const struct entry *entry, struct key key, struct value_cursor *cursor,
                      struct buffer *records) {
    struct copier copier = {entry_pointer(entry), key, .words.memory = records->memory, .records = records,
                            .full_at = records->length + VALUE_COPY_BYTES};
    memcpy(&copier.position, cursor, sizeof *cursor);
    if (copier.position.serial == 0) copy_messages(&copier);
    while (!is_full(&copier) && copy_member(&copier)) continue;
    memcpy(cursor, &copier.position, sizeof *cursor);
    buffer_release(&copier.words);
    return !is_full(&copier);
}

size_t stream_copy_blocks(const struct entry *entry, struct value_cursor *cursor, struct heap *heap,
                          struct entry *copy) {
    const struct stream *source = entry_pointer(entry);
    struct stream *stream = entry_pointer(copy);
    struct position position;
    memcpy(&position, cursor, sizeof position);
    if (position.serial > 0) return 0;
    size_t used = heap->used;
    size_t count =
        stream_blocks_copy(&stream->blocks, heap, &source->blocks, &position.sent, VALUE_COPY_BYTES);
    stream->object.count += count;
    stream->object.bytes += heap->used - used;
    memcpy(cursor, &position, sizeof position);
    return heap->used - used;
}

void stream_copy_edit(const struct change *edit, struct value_cursor *cursor, struct buffer *records) {
    struct position position;
    memcpy(&position, cursor, sizeof position);
    if (position.serial > 0 || edit->kind == CHANGE_XDEL || edit->kind == CHANGE_XTRIM) {
        change_encode(records, edit);
    } else if (edit->kind == CHANGE_XSETID) {
        struct slice words = edit->value;
        struct stream_id last_id = stream_id_of(pack_take(&words));
        if (!stream_id_before(last_id, position.sent)) return;
        position.sent = last_id; /* New messages may now come behind the walk. */
        memcpy(cursor, &position, sizeof position);
        change_encode(records, edit);
    }
}

/* Adds the words to the digest, and empties them. */
static void absorb(uint64_t *digest, struct buffer *words) {
    *digest = value_digest_word(*digest, buffer_slice(words));
    words->length = 0;
}

static void digest_group(uint64_t *digest, struct buffer *words, const struct entry *entry) {
    const struct stream_group *group = stream_struct_in(entry);
    pack_append(words, entry_key(entry));
    stream_append_progress(words, group->progress);
    absorb(digest, words);
    for (struct tree_cursor each = tree_at(&group->consumers, 0); each.entry; tree_next(&each)) {
        const struct stream_consumer *consumer = stream_struct_in(each.entry);
        stream_append_consumer(words, entry_key(entry), entry_key(each.entry), consumer->activity);
        absorb(digest, words);
        for (struct tree_cursor at = tree_at(&consumer->member.pending, 0); at.entry; tree_next(&at)) {
            const struct stream_pending *pending = stream_struct_in(at.entry);
            stream_append_delivery(words, stream_id_at(&at), pending->delivery);
            absorb(digest, words);
        }
    }
}

uint64_t stream_digest(const struct entry *entry) {
    const struct stream *stream = entry_pointer(entry);
    struct buffer words = {.memory = &(struct memory){0}};
    uint64_t digest = 0;
    stream_append_history(&words, stream->history);
    absorb(&digest, &words);
    struct stream_reader reader;
    stream_reader_open(&reader, &stream->blocks, STREAM_ID_MIN, STREAM_ID_MAX, false);
    for (struct stream_message message; stream_reader_next(&reader, &message); absorb(&digest, &words))
        append_message(&words, message);
    for (struct tree_cursor at = tree_at(&stream->groups.by_name, 0); at.entry; tree_next(&at))
        digest_group(&digest, &words, at.entry);
    buffer_release(&words);
    return digest;
}
