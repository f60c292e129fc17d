/* Writing a new dictionary's pack in one go, where to add each element would search and move the others. */
#include "keyspace/base/weak_hash.h"
#include "keyspace/types/dictionary_edit.h"

/* Distinct elements, as their words lie in the edit. */
struct draft {
    struct drafted {
        struct element element;
        struct slice words;
    } elements[DICTIONARY_PACK_ELEMENTS];
    uint8_t order[DICTIONARY_PACK_ELEMENTS];
    uint8_t slots[2 * DICTIONARY_PACK_ELEMENTS]; /* Finds elements by name. It counts them from 1. */
    size_t count, size;
};

static uint8_t *slot_for(struct draft *draft, struct slice name) {
    size_t at = weak_hash(name) % COUNT_OF(draft->slots);
    while (draft->slots[at] && !slice_equal(draft->elements[draft->slots[at] - 1].element.name, name))
        at = (at + 1) % COUNT_OF(draft->slots);
    return &draft->slots[at];
}

static size_t place_by_score(const struct draft *draft, const struct element *member) {
    size_t low = 0, high = draft->count;
    /* The last is tried first, since members tend to come in order. */
    for (size_t probe = high - 1; low < high; probe = (low + high) / 2) {
        if (element_ranks_higher(&draft->elements[draft->order[probe]].element, member))
            high = probe;
        else
            low = probe + 1;
    }
    return low;
}

/* Takes the elements up to the first name that comes again. Returns false if those are too many. */
static bool fill_draft(struct draft *draft, struct element_reader reader, bool is_sorted) {
    memset(draft->slots, 0, sizeof draft->slots);
    struct element element;
    for (const char *start = reader.rest.data; element_read(&reader, &element); start = reader.rest.data) {
        uint8_t *slot = slot_for(draft, element.name);
        if (*slot) break;
        struct slice words = {start, (size_t)(reader.rest.data - start)};
        draft->size += words.length;
        if (draft->count == DICTIONARY_PACK_ELEMENTS || draft->size > DICTIONARY_PACK_BYTES) return false;
        size_t place = is_sorted ? place_by_score(draft, &element) : draft->count;
        if (place < draft->count)
            memmove(draft->order + place + 1, draft->order + place, draft->count - place);
        draft->order[place] = (uint8_t)draft->count;
        draft->elements[draft->count++] = (struct drafted){element, words};
        *slot = (uint8_t)draft->count;
    }
    return true;
}

/* Returns where the elements go, which are the agenda's first `size` bytes. */
static char *allot(struct editor *editor, struct agenda *agenda, size_t count, size_t size,
                   bool are_integers) {
    editor->entry = entry_reshape(editor->heap, editor->entry, 0, 0, sizeof(struct pack_head) + size);
    pack_set_head(editor->entry, (struct pack_head){count & PACK_HEAD_COUNT_MAX, are_integers});
    editor->tally.added = count;
    agenda->reader.rest = slice_skip(agenda->reader.rest, size);
    return entry_writable_value(editor->entry) + sizeof(struct pack_head);
}

static bool start_with_integers(struct editor *editor, struct agenda *agenda) {
    size_t count;
    struct slice integers = integers_leading(agenda->reader.rest, DICTIONARY_PACK_INTEGERS, &count);
    if (count > 0) slice_copy(allot(editor, agenda, count, integers.length, true), integers);
    return count > 0;
}

bool dictionary_start_pack(struct editor *editor, struct agenda *agenda) {
    bool is_plain = deed_adds(agenda->deed) && agenda->deadline.ms == NO_DEADLINE.ms;
    if (is_plain && editor->entry->type == VALUE_SET && start_with_integers(editor, agenda)) return true;
    struct draft draft;
    draft.count = draft.size = 0;
    bool fits = !is_plain || fill_draft(&draft, agenda->reader, editor->entry->type == VALUE_SORTED_SET);
    if (!fits) draft.count = draft.size = 0;
    char *at = allot(editor, agenda, draft.count, draft.size, false);
    for (size_t i = 0; i < draft.count; i++) {
        struct slice words = draft.elements[draft.order[i]].words;
        slice_copy(at, words);
        at += words.length;
    }
    return fits;
}
