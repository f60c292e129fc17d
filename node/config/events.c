/* The letters of notify-keyspace-events. */
#include "node/config/types.h"

/* Accepted, and without effect, because they concern types of value that a node does not hold. */
enum {
    NOTIFY_LIST = NOTIFY_EVICTED << 1,
    NOTIFY_SET = NOTIFY_LIST << 1,
    NOTIFY_HASH = NOTIFY_LIST << 2,
    NOTIFY_SORTED_SET = NOTIFY_LIST << 3,
    NOTIFY_STREAM = NOTIFY_LIST << 4,
    NOTIFY_MODULE = NOTIFY_LIST << 5,
    NOTIFY_ARRAY = NOTIFY_LIST << 6,
    NOTIFY_SUBKEY_CHANNEL = NOTIFY_LIST << 7, /* The first of four. */

    NOTIFY_ALL = NOTIFY_GENERIC | NOTIFY_STRING | NOTIFY_EXPIRED | NOTIFY_EVICTED | NOTIFY_LIST | NOTIFY_SET |
                 NOTIFY_HASH | NOTIFY_SORTED_SET | NOTIFY_STREAM | NOTIFY_MODULE | NOTIFY_ARRAY,
};

/* In the order in which Redis shows them. */
static const struct letter {
    char name;
    int64_t flags;
    const char *missing; /* Events that a subscriber would wait for in vain, so the letter is refused. */
} letters[] = {
    {'A', NOTIFY_ALL},
    {'g', NOTIFY_GENERIC},
    {'$', NOTIFY_STRING},
    {'l', NOTIFY_LIST},
    {'s', NOTIFY_SET},
    {'h', NOTIFY_HASH},
    {'z', NOTIFY_SORTED_SET},
    {'x', NOTIFY_EXPIRED},
    {'e', NOTIFY_EVICTED},
    {'t', NOTIFY_STREAM},
    {'d', NOTIFY_MODULE},
    {'a', NOTIFY_ARRAY},
    {'n', .missing = "new-key"},
    {'o', .missing = "overwritten"},
    {'c', .missing = "type-changed"},
    {'K', NOTIFY_KEYSPACE},
    {'E', NOTIFY_KEYEVENT},
    {'m', .missing = "key-miss"},
    {'S', NOTIFY_SUBKEY_CHANNEL},
    {'T', NOTIFY_SUBKEY_CHANNEL << 1},
    {'I', NOTIFY_SUBKEY_CHANNEL << 2},
    {'V', NOTIFY_SUBKEY_CHANNEL << 3},
};

static const struct letter *find_letter(char name) {
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        if (letters[i].name == name) return &letters[i];
    return NULL;
}

static bool parse_events(const struct setting *setting, void *field, struct slice text,
                         struct buffer *problem) {
    (void)setting;
    int64_t flags = 0;
    for (size_t i = 0; i < text.length; i++) {
        const struct letter *letter = find_letter(text.data[i]);
        if (!letter)
            return config_refuse(problem, "Invalid event class character. Use 'Ag$lshzxeKEtdaSTIV'.");
        if (letter->missing)
            return config_refuse(problem, "Mayfly does not emit %s events. Remove the class '%c'.",
                                 letter->missing, letter->name);
        flags |= letter->flags;
    }
    *(int64_t *)field = flags;
    return true;
}

static void format_events(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    int64_t unshown = *(const int64_t *)field;
    for (const struct letter *letter = letters; letter < letters + COUNT_OF(letters); letter++) {
        if (letter->missing || (unshown & letter->flags) != letter->flags) continue;
        buffer_append(text, (struct slice){&letter->name, 1});
        unshown &= ~letter->flags;
    }
}

const struct setting_type setting_events = {parse_events, format_events};
