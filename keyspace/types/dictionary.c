/* Reading a dictionary. */
#include "keyspace/types/dictionary_layout.h"

struct shard_time dictionary_earliest_deadline(const struct entry *entry) {
    if (!dictionary_of(entry)) return pack_earliest_of(entry);
    return (struct shard_time){(int64_t)tree_at(&dictionary_of(entry)->tree, 0).order};
}

bool dictionary_has_dead(const struct entry *entry, struct shard_time now) {
    return UNLIKELY(entry->has_field_deadlines) &&
           element_is_dead(&(struct element){.deadline = dictionary_earliest_deadline(entry)}, now);
}

static size_t count_dead(const struct entry *entry, struct shard_time now) {
    if (dictionary_of(entry)) return tree_rank(&dictionary_of(entry)->tree, (uint64_t)now.ms, SLICE(""));
    size_t count = 0;
    struct element element;
    for (struct element_reader reader = element_reader_of(entry); element_read(&reader, &element);)
        count += element_is_dead(&element, now);
    return count;
}

size_t dictionary_count(const struct entry *entry, struct shard_time now) {
    if (!entry) return 0;
    size_t stored = dictionary_of(entry) ? dictionary_of(entry)->object.count : pack_head_of(entry).count;
    return stored - (dictionary_has_dead(entry, now) ? count_dead(entry, now) : 0);
}

bool dictionary_is_all_dead(const struct entry *entry, struct shard_time now) {
    return dictionary_count(entry, now) == 0;
}

bool dictionary_find(const struct entry *entry, struct slice name, struct shard_time now,
                     struct element *element) {
    if (!entry) return false;
    const struct dictionary *dictionary = dictionary_of(entry);
    struct element found;
    if (dictionary) {
        const struct table *table = &dictionary->table;
        const struct entry *member =
            table_find(table, name, siphash(table->secret, name), &(struct place){0});
        if (!member) return false;
        found = element_of(member);
    } else if (element_seek(entry, 0, name, &found).size == 0) {
        return false;
    }
    if (element_is_dead(&found, now)) return false;
    *element = found;
    return true;
}

unsigned dictionary_offset_of(const struct entry *entry, const struct element *element) {
    if (dictionary_of(entry)) return 0;
    const char *start = element->name.data + element->name.length - pack_size(element->name.length);
    return (unsigned)(start - pack_elements_of(entry).data);
}

void dictionary_find_batch(const struct entry *entry, struct element *elements, size_t count) {
    assert(count <= DICTIONARY_PREFETCH_MAX);
    if (!dictionary_of(entry)) {
        for (size_t i = 0; i < count; i++)
            if (element_seek(entry, 0, elements[i].name, &elements[i]).size == 0)
                elements[i].value.data = NULL;
        return;
    }
    const struct table *table = &dictionary_of(entry)->table;
    uint64_t hashes[DICTIONARY_PREFETCH_MAX];
    for (size_t i = 0; i < count; i++) hashes[i] = siphash(table->secret, elements[i].name);
    members_prefetch(table, hashes, count);
    for (size_t i = 0; i < count; i++) {
        const struct entry *member = table_find(table, elements[i].name, hashes[i], &(struct place){0});
        elements[i].value = member ? entry_value(member) : (struct slice){NULL};
    }
}

struct living_scan {
    struct shard_time now;
    element_visitor *visit;
    void *context;
};

static void visit_if_living(void *context, struct entry *member) {
    const struct living_scan *scan = context;
    struct element element = element_of(member);
    if (!element_is_dead(&element, scan->now)) scan->visit(scan->context, &element);
}

uint64_t dictionary_scan(const struct entry *entry, struct shard_time now, uint64_t cursor, size_t buckets,
                         element_visitor *visit, void *context) {
    if (!entry) return 0;
    if (dictionary_of(entry))
        return table_scan(&dictionary_of(entry)->table, cursor, buckets, visit_if_living,
                          &(struct living_scan){now, visit, context});
    struct element element;
    for (struct element_reader reader = element_reader_of(entry); element_read(&reader, &element);)
        if (!element_is_dead(&element, now)) visit(context, &element);
    return 0;
}

void dictionary_each(const struct entry *entry, struct shard_time now, element_visitor *visit,
                     void *context) {
    for (uint64_t cursor = 0;
         (cursor = dictionary_scan(entry, now, cursor, SEGMENT_BUCKETS, visit, context));)
        continue;
}

static void list_dead_members(const struct tree *tree, struct shard_time now, size_t most,
                              struct buffer *names) {
    for (struct tree_cursor at = tree_at(tree, 0); at.entry && (int64_t)at.order < now.ms; tree_next(&at)) {
        if (most-- == 0 || names->length > DICTIONARY_PACK_BYTES) break;
        pack_append(names, entry_key(at.entry));
    }
}

void dictionary_list_dead(const struct entry *entry, struct shard_time now, size_t most,
                          struct buffer *names) {
    if (dictionary_of(entry)) {
        list_dead_members(&dictionary_of(entry)->tree, now, most, names);
        return;
    }
    struct element element;
    for (struct element_reader reader = element_reader_of(entry);
         most > 0 && element_read(&reader, &element);) {
        if (!element_is_dead(&element, now)) continue;
        pack_append(names, element.name);
        most--;
    }
}

void dictionary_prefetch(const struct wanted_element *elements, size_t count) {
    assert(count <= DICTIONARY_PREFETCH_MAX);
    uint64_t hashes[DICTIONARY_PREFETCH_MAX];
    struct place homes[DICTIONARY_PREFETCH_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct table *table = &dictionary_of(elements[i].entry)->table;
        hashes[i] = siphash(table->secret, elements[i].name);
        homes[i] = table_home(table, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) prefetch(homes[i].bucket);
    for (size_t i = 0; i < count; i++) {
        const struct entry *member = table_guess(homes[i], hashes[i]);
        if (member) entry_prefetch(member);
    }
}
