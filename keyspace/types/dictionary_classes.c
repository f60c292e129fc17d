/* Sets, sorted sets and hashes, as the keyspace sees them: checked, digested, copied and compacted. */
#include "keyspace/types/dictionary_edit.h"
#include "keyspace/types/score.h"

#include <math.h>

static const char *set_encoding(const struct entry *entry) {
    return dictionary_of(entry) ? "hashtable" : dictionary_is_integers(entry) ? "intset" : "listpack";
}

static const char *sorted_set_encoding(const struct entry *entry) {
    return dictionary_of(entry) ? "skiplist" : "listpack";
}

static const char *hash_encoding(const struct entry *entry) {
    return dictionary_of(entry) ? "hashtable" : entry->has_field_deadlines ? "listpackex" : "listpack";
}

static bool is_score(struct slice word) {
    if (word.length != sizeof(uint64_t)) return false;
    double score = score_from_order(pack_number(word));
    return !isnan(score) && score_to_order(score) == pack_number(word);
}

static bool accepts(const struct entry *entry, const struct change *edit, size_t words) {
    (void)entry;
    if (dictionary_edit_has_values(edit->kind) && words % 2 != 0) return false;
    if (edit->kind == CHANGE_HPEXPIREAT)
        return edit->number != DICTIONARY_KEEP_DEADLINE; /* Copies use HSET. */
    if (edit->kind != CHANGE_ZADD) return true;
    struct element element;
    for (struct element_reader reader = {edit->value, .has_values = true}; element_read(&reader, &element);)
        if (!is_score(element.value)) return false;
    return true;
}

static void add_to_digest(void *context, const struct element *element) {
    uint64_t *sum = context;
    *sum +=
        value_digest_word(value_digest_word((uint64_t)element->deadline.ms, element->name), element->value);
}

static uint64_t digest(const struct entry *entry) {
    uint64_t sum = 0;
    dictionary_each(entry, DICTIONARY_STORED, add_to_digest, &sum);
    return sum;
}

/* Neighbours with one deadline share a record. */
struct copier {
    struct change record;
    struct buffer words;
    struct buffer *records;
};

static void end_record(struct copier *copier) {
    if (copier->words.length == 0) return;
    copier->record.value = (struct slice){copier->words.data, copier->words.length};
    change_encode(copier->records, &copier->record);
    copier->words.length = 0;
}

static void copy_element(void *context, const struct element *element) {
    struct copier *copier = context;
    if (element->deadline.ms != copier->record.number || copier->words.length >= VALUE_COPY_BYTES)
        end_record(copier);
    copier->record.number = element->deadline.ms;
    pack_append(&copier->words, element->name);
    if (dictionary_edit_has_values(copier->record.kind)) pack_append(&copier->words, element->value);
}

/* What a value_cursor holds. */
enum {
    NEXT_HASH,
    NEXT_ORDER,
    LAST_ORDER, /* As the copy began. Any member beyond that comes as an edit. */
};

#define BY_HASH UINT64_MAX /* As NEXT_ORDER. */

/* Members that come in order fill a tree several times as fast. A step can end only between two scores, so
 * too long a tie makes the copy start again by hash. Returns true after the last. */
static bool copy_by_score(const struct tree *tree, uint64_t *position, struct copier *copier) {
    if (position[LAST_ORDER] == 0) position[LAST_ORDER] = tree_at(tree, tree->count - 1).order;
    struct tree_cursor at = tree_seek(tree, position[NEXT_ORDER], SLICE("")), ahead = at;
    for (size_t bytes = 0; at.entry && at.order <= position[LAST_ORDER]; tree_next(&at)) {
        bool is_tied = at.order == position[NEXT_ORDER];
        position[NEXT_ORDER] = is_tied && bytes >= VALUE_COPY_BYTES ? BY_HASH : at.order;
        if (bytes >= (is_tied ? VALUE_COPY_BYTES : VALUE_COPY_BYTES / 2)) return false;
        for (; ahead.entry && ahead.rank < at.rank + ENTRY_FETCH_AHEAD; tree_next(&ahead))
            entry_prefetch(ahead.entry);
        struct element member = element_of(at.entry);
        copy_element(copier, &member);
        bytes += member.name.length + member.value.length;
    }
    return true;
}

static bool copy_by_hash(const struct entry *entry, uint64_t *hash, struct copier *copier) {
    const struct object *object = entry_object(entry);
    size_t buckets = object ? VALUE_COPY_BYTES * object->count / object->bytes / (BUCKET_SLOTS / 2) : 0;
    *hash = dictionary_scan(entry, DICTIONARY_STORED, *hash, MAX(buckets, 1), copy_element, copier);
    return *hash == 0;
}

static bool copy_some(const struct entry *entry, struct key key, struct value_cursor *cursor,
                      struct buffer *records) {
    enum change_kind kind = entry->type == VALUE_SET    ? CHANGE_SADD
                            : entry->type == VALUE_HASH ? CHANGE_HSET
                                                        : CHANGE_ZADD;
    const struct object *object = entry_object(entry);
    if (!object && !entry->has_field_deadlines) {
        change_encode(records, &(struct change){kind, CAUSE_SYNC, key, pack_elements_of(entry)});
        return true;
    }
    struct copier copier = {{kind, CAUSE_SYNC, key}, {.memory = &(struct memory){0}}, records};
    bool is_whole = kind == CHANGE_ZADD && cursor->position[NEXT_ORDER] != BY_HASH
                        ? copy_by_score(&dictionary_of(entry)->tree, cursor->position, &copier)
                        : copy_by_hash(entry, &cursor->position[NEXT_HASH], &copier);
    end_record(&copier);
    buffer_release(&copier.words);
    return is_whole;
}

/* An edit by name is right for the elements that were sent, and the walk will overwrite the others. */
static void copy_edit(const struct change *edit, struct value_cursor *cursor, struct buffer *records) {
    (void)cursor;
    change_encode(records, edit);
}

static struct entry *relocate_member(void *context, struct entry *old) {
    const struct entry *owner = context;
    struct dictionary *dictionary = dictionary_of(owner);
    struct entry *member = entry_relocate(dictionary->table.heap, old);
    uint64_t order;
    if (member != old && member_order(owner->type, member, &order))
        tree_repoint(&dictionary->tree, order, old, member);
    return member;
}

/* The table with the members first, and then the tree. */
static bool compact_some(struct heap *heap, struct entry *entry, struct value_cursor *cursor) {
    uint64_t *hash = &cursor->position[0], *is_past_table = &cursor->position[1],
             *rank = &cursor->position[2];
    struct dictionary *dictionary = heap_relocate(heap, dictionary_of(entry), sizeof *dictionary);
    entry_point(entry, dictionary);
    if (*is_past_table) return tree_compact_some(&dictionary->tree, heap, false, rank);
    *hash = table_compact(&dictionary->table, *hash, relocate_member, entry);
    *is_past_table = *hash == 0;
    return false;
}

#define DICTIONARY_METHODS digest, copy_some, false, accepts, dictionary_edit, copy_edit, compact_some

const struct value_class set_class = {"set", set_encoding, DICTIONARY_METHODS};
const struct value_class sorted_set_class = {"zset", sorted_set_encoding, DICTIONARY_METHODS};
const struct value_class hash_class = {"hash", hash_encoding, DICTIONARY_METHODS};
