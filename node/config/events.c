/* The letters of notify-keyspace-events. */
#include "node/config/types.h"

/* Accepted, and without effect: a node has no modules, no arrays, and no channels for single fields. */
enum {
    NOTIFY_MODULE = NOTIFY_KEY_MISS << 1,
    NOTIFY_ARRAY = NOTIFY_MODULE << 1,
    NOTIFY_SUBKEY_CHANNEL = NOTIFY_MODULE << 2, /* The first of four. */

    NOTIFY_ALL = NOTIFY_GENERIC | NOTIFY_STRING | NOTIFY_EXPIRED | NOTIFY_EVICTED | NOTIFY_LIST | NOTIFY_SET |
                 NOTIFY_HASH | NOTIFY_SORTED_SET | NOTIFY_STREAM | NOTIFY_MODULE | NOTIFY_ARRAY,
};

/* In the order in which Redis shows them. */
static const struct letter {
    char name;
    int64_t flags;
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
    {'n', NOTIFY_NEW},
    {'o', NOTIFY_OVERWRITTEN},
    {'c', NOTIFY_TYPE_CHANGED},
    {'K', NOTIFY_KEYSPACE},
    {'E', NOTIFY_KEYEVENT},
    {'m', NOTIFY_KEY_MISS},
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
            return config_refuse(problem, "Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
        flags |= letter->flags;
    }
    *(int64_t *)field = flags;
    return true;
}

static void format_events(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    int64_t unshown = *(const int64_t *)field;
    for (const struct letter *letter = letters; letter < letters + COUNT_OF(letters); letter++) {
        if ((unshown & letter->flags) != letter->flags) continue;
        buffer_append(text, (struct slice){&letter->name, 1});
        unshown &= ~letter->flags;
    }
}

const struct setting_type setting_events = {parse_events, format_events};
