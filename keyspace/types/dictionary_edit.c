/* Editing a dictionary: in its pack while that has room, and then in a table and a tree. */
#include "keyspace/types/dictionary_edit.h"

/* An edit of a large dictionary. */
struct table_editor {
    struct heap *heap;
    struct dictionary *dictionary;
    enum value_type type;
    struct tally *tally;
};

static void enlist(const struct table_editor *editor, struct entry *member) {
    uint64_t order;
    if (member_order(editor->type, member, &order))
        tree_insert(&editor->dictionary->tree, editor->heap, order, member);
}

static void delist(const struct table_editor *editor, const struct entry *member) {
    uint64_t order;
    if (member_order(editor->type, member, &order))
        tree_remove(&editor->dictionary->tree, editor->heap, order, entry_key(member));
}

static void add_member(const struct table_editor *editor, const struct element *element, uint64_t hash) {
    struct entry *member =
        entry_set_string(editor->heap, NULL, element->name, element->value, element->deadline);
    table_insert(&editor->dictionary->table, hash, member);
    enlist(editor, member);
    editor->tally->added++;
}

static void edit_member(const struct table_editor *editor, enum deed deed, const struct element *element,
                        uint64_t hash) {
    struct table *table = &editor->dictionary->table;
    struct place place;
    struct entry *member = table_find(table, element->name, hash, &place);
    if (!member) {
        if (deed_adds(deed)) add_member(editor, element, hash);
        return;
    }
    if (deed == DEED_PUT && editor->type != VALUE_HASH && slice_equal(entry_value(member), element->value))
        return;

    delist(editor, member);
    if (deed == DEED_REMOVE) {
        table_remove(table, hash, &place);
        entry_free(editor->heap, member);
        editor->tally->removed++;
        return;
    }
    struct shard_time deadline = deed == DEED_PUT_VALUE ? entry_deadline(member) : element->deadline;
    member = deed == DEED_RETIME
                 ? entry_move(editor->heap, member, element->name, deadline)
                 : entry_set_string(editor->heap, member, element->name, element->value, deadline);
    table_update(table, &place, member);
    enlist(editor, member);
    editor->tally->updated++;
}

static void edit_table(const struct table_editor *editor, struct agenda agenda) {
    struct table *table = &editor->dictionary->table;
    while (agenda.reader.rest.length > 0) {
        struct element batch[DICTIONARY_PREFETCH_MAX];
        uint64_t hashes[DICTIONARY_PREFETCH_MAX];
        size_t count = 0;
        for (; count < DICTIONARY_PREFETCH_MAX && agenda_take(&agenda, &batch[count]); count++)
            hashes[count] = siphash(table->secret, batch[count].name);
        if (count > 1) members_prefetch(table, hashes, count);
        for (size_t i = 0; i < count; i++) edit_member(editor, agenda.deed, &batch[i], hashes[i]);
    }
    editor->dictionary->object.count = table->count;
}

static bool free_some(struct heap *heap, struct garbage *garbage) {
    struct dictionary *dictionary = CONTAINER_OF(garbage, struct dictionary, object.garbage);
    if (dictionary->freed_to == 0 && !tree_free_some(&dictionary->tree, heap, false)) return false;
    dictionary->freed_to = table_dismantle(&dictionary->table, dictionary->freed_to);
    if (dictionary->freed_to != 0) return false;
    heap_free(heap, dictionary, sizeof *dictionary);
    return true;
}

static struct dictionary *unpack(struct editor *editor, size_t room) {
    struct dictionary *dictionary = heap_allocate(editor->heap, sizeof *dictionary);
    *dictionary = (struct dictionary){.object.garbage.free_some = free_some};
    table_init(&dictionary->table, editor->heap, editor->secret);
    table_reserve(&dictionary->table, room);
    struct table_editor filler = {editor->heap, dictionary, editor->entry->type, &(struct tally){0}};
    struct element element;
    for (struct element_reader reader = element_reader_of(editor->entry); element_read(&reader, &element);)
        add_member(&filler, &element, siphash(editor->secret, element.name));
    editor->entry = entry_adopt(editor->heap, editor->entry, &dictionary->object);
    return dictionary;
}

static struct agenda agenda_of(const struct change *edit) {
    struct element_reader reader = {edit->value, dictionary_edit_has_values(edit->kind)};
    switch (edit->kind) {
    case CHANGE_SADD:
    case CHANGE_ZADD: return (struct agenda){DEED_PUT, reader};
    case CHANGE_HSET:
        if (edit->number == DICTIONARY_KEEP_DEADLINE) return (struct agenda){DEED_PUT_VALUE, reader};
        return (struct agenda){DEED_PUT, reader, {edit->number}};
    case CHANGE_HPEXPIREAT: return (struct agenda){DEED_RETIME, reader, {edit->number}};
    default: return (struct agenda){DEED_REMOVE, reader};
    }
}

/* A peer's word is taken only as far as the record could hold so many. */
static size_t promised_names(const struct change *edit) {
    bool may_promise = edit->kind == CHANGE_SADD || edit->kind == CHANGE_ZADD;
    return may_promise ? MIN((size_t)edit->number, edit->value.length / 2) : 0;
}

void dictionary_edit(struct editor *editor, const struct change *edit) {
    struct agenda agenda = agenda_of(edit);
    struct dictionary *dictionary = dictionary_of(editor->entry);
    if (!dictionary) {
        bool may_fit = entry_value(editor->entry).length > 0 || dictionary_start_pack(editor, &agenda);
        if (may_fit && dictionary_edit_pack(editor, &agenda, edit->first_offset)) return;
        dictionary = unpack(editor, promised_names(edit));
    }
    struct entry *entry = editor->entry;
    edit_table(&(struct table_editor){editor->heap, dictionary, entry->type, &editor->tally}, agenda);
    entry->has_field_deadlines = entry->type == VALUE_HASH && dictionary->tree.count > 0;
}
