#include "node/commands/options.h"

enum {
    ANY_LIFETIME = ANY_TIME | OPTION_KEEPTTL | OPTION_PERSIST,
    ANY_WITH_VALUE = ANY_TIME | ANY_COMPARISON | ANY_INCREMENT | ANY_BOUND,
};

/* The commonest come first. */
static const struct row {
    char name[sizeof "saturate"];
    enum option option;
    unsigned not_after; /* Itself aside. */
} rows[] = {
    {"ex", OPTION_EX, ANY_LIFETIME},
    {"px", OPTION_PX, ANY_LIFETIME},
    {"nx", OPTION_NX, ANY_PRESENCE},
    {"xx", OPTION_XX, ANY_PRESENCE},
    {"get", OPTION_GET},
    {"exat", OPTION_EXAT, ANY_LIFETIME},
    {"pxat", OPTION_PXAT, ANY_LIFETIME},
    {"keepttl", OPTION_KEEPTTL, ANY_LIFETIME},
    {"persist", OPTION_PERSIST, ANY_LIFETIME | OPTION_ENX},
    {"gt", OPTION_GT},
    {"lt", OPTION_LT},
    /* Redis refuses NX and XX before a comparison, but takes them after one. */
    {"ifeq", OPTION_IFEQ, ANY_COMPARISON | ANY_PRESENCE},
    {"ifne", OPTION_IFNE, ANY_COMPARISON | ANY_PRESENCE},
    {"ifdeq", OPTION_IFDEQ, ANY_COMPARISON | ANY_PRESENCE},
    {"ifdne", OPTION_IFDNE, ANY_COMPARISON | ANY_PRESENCE},
    {"byint", OPTION_BYINT, ANY_INCREMENT},
    {"byfloat", OPTION_BYFLOAT, ANY_INCREMENT},
    {"lbound", OPTION_LBOUND},
    {"ubound", OPTION_UBOUND},
    {"saturate", OPTION_SATURATE},
    {"enx", OPTION_ENX, OPTION_PERSIST},
    {"", OPTION_NONE},
};

/* slice_is without its library calls, for names that are all letters. No byte folds to the terminator. */
static bool spells(struct slice word, const char *name) {
    for (size_t i = 0; i < word.length; i++)
        if ((word.data[i] | ('a' - 'A')) != name[i]) return false;
    return name[word.length] == '\0';
}

static const struct row *row_named(struct slice word) {
    const struct row *row = rows;
    while (row->option && !spells(word, row->name)) row++;
    return row;
}

enum option option_named(struct slice word) {
    return row_named(word)->option;
}

enum option options_take(const struct call *call, size_t *position, unsigned allowed,
                         struct options *options) {
    const struct row *row = row_named(call->args[(*position)++]);
    if (!(row->option & allowed) || (options->given & row->not_after & ~row->option)) return OPTION_NONE;
    if (row->option & ANY_WITH_VALUE) {
        if (*position == call->count) return OPTION_NONE;
        struct slice value = call->args[(*position)++];
        if (row->option & ANY_TIME) options->time = value;
        if (row->option & ANY_COMPARISON) options->comparand = value;
    }
    options->given |= row->option;
    return row->option;
}
