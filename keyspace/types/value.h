/* keyspace/types/value.h: what the keyspace needs of each type of value.
 *
 * A collection changes only by edits: records that the primary makes and its replicas repeat, through the
 * same function. So an edit consults no clock, limit or chance. A collection starts as a pack in its entry,
 * and becomes an object when it outgrows that, for good. */
#pragma once

#include "keyspace/base/siphash.h"
#include "keyspace/change.h"
#include "keyspace/entry.h"

enum {
    VALUE_COPY_BYTES = 32 * 1024 /* About what one step of a copy appends. */
};

/* How many elements an edit changed. If none, it is not recorded. */
struct tally {
    size_t added, updated, removed;
};

static inline bool tally_has_any(struct tally tally) {
    return tally.added || tally.updated || tally.removed;
}

struct editor {
    struct heap *heap;
    struct siphash_key secret;
    struct entry *entry; /* For a new key, one that holds no bytes. The edit keeps this current. */
    struct tally tally;
};

/* How far a walk through one value has come. It starts zeroed, and holds no pointers. */
struct value_cursor {
    uint64_t position[3];
};

struct value_class {
    const char *name;                                   /* As TYPE spells it. */
    const char *(*encoding)(const struct entry *entry); /* Redis's nearest, for OBJECT ENCODING. */
    /* The same wherever the logical value is, dead fields included. Made with value_digest_word. */
    uint64_t (*digest)(const struct entry *entry);
    /* Appends the next records that would rebuild the value under `key`, with CAUSE_SYNC; only a string's
     * carries the key's deadline. Returns true after the last. A value that is not an object takes one step.
     */
    bool (*copy_some)(const struct entry *entry, struct key key, struct value_cursor *cursor,
                      struct buffer *records);

    /* The rest is for collections. */
    bool lives_when_empty;
    /* Whether an edit from a peer or a file is safe to make. Its value is a sound pack of `words` words.
     * `entry` is of this type, or NULL. */
    bool (*accepts)(const struct entry *entry, const struct change *edit, size_t words);
    /* Must not discard garbage, since the keyspace measures the value by the heap's total. */
    void (*edit)(struct editor *editor, const struct change *edit);
    /* An object was edited while half copied: appends what the copy needs of that, and mends the cursor. */
    void (*copy_edit)(const struct change *edit, struct value_cursor *cursor, struct buffer *records);
    /* Passes about a thousand of an object's blocks through heap_relocate, and returns true after the last.
     * Between steps the object may be edited, or be replaced by another of its type. */
    bool (*compact_some)(struct heap *heap, struct entry *entry, struct value_cursor *cursor);
    /* May be NULL. Does a step of copy_some straight into a half-made copy on the same heap, if that can be
     * done by whole blocks. Returns their bytes, or 0 if it cannot. */
    size_t (*copy_blocks)(const struct entry *entry, struct value_cursor *cursor, struct heap *heap,
                          struct entry *copy);
};

extern const struct value_class string_class, list_class, set_class, sorted_set_class, hash_class,
    stream_class;
extern const struct value_class *const value_classes[VALUE_TYPES];

static inline const struct value_class *value_class_of(const struct entry *entry) {
    return value_classes[entry->type];
}

/* Makes the edit through its type. `editor.entry` is NULL, before and after, where there is no collection. */
void value_edit(struct editor *editor, const struct change *edit);

static inline enum value_type value_type_edited_by(enum change_kind kind) {
    return kind >= CHANGE_XADD   ? VALUE_STREAM
           : kind >= CHANGE_HSET ? VALUE_HASH
           : kind >= CHANGE_ZADD ? VALUE_SORTED_SET
           : kind >= CHANGE_SADD ? VALUE_SET
                                 : VALUE_LIST;
}

/* Chains a word onto a digest. Where order does not count, add up the digests of the elements. */
static inline uint64_t value_digest_word(uint64_t digest, struct slice word) {
    return siphash((struct siphash_key){digest}, word);
}
