/* node/commands/options.h: the option words that the string, counter and TTL commands share. */
#pragma once

#include "node/commands/call.h"

enum option {
    OPTION_NONE = 0,
    OPTION_EX = 1 << 0,
    OPTION_PX = 1 << 1,
    OPTION_EXAT = 1 << 2,
    OPTION_PXAT = 1 << 3,
    OPTION_KEEPTTL = 1 << 4,
    OPTION_PERSIST = 1 << 5,
    OPTION_NX = 1 << 6,
    OPTION_XX = 1 << 7,
    OPTION_GT = 1 << 8,
    OPTION_LT = 1 << 9,
    OPTION_GET = 1 << 10,
    OPTION_IFEQ = 1 << 11,
    OPTION_IFNE = 1 << 12,
    OPTION_IFDEQ = 1 << 13,
    OPTION_IFDNE = 1 << 14,
    OPTION_BYINT = 1 << 15,
    OPTION_BYFLOAT = 1 << 16,
    OPTION_LBOUND = 1 << 17,
    OPTION_UBOUND = 1 << 18,
    OPTION_SATURATE = 1 << 19,
    OPTION_ENX = 1 << 20,

    ANY_TIME = OPTION_EX | OPTION_PX | OPTION_EXAT | OPTION_PXAT,
    ANY_PRESENCE = OPTION_NX | OPTION_XX,
    ANY_ORDER = OPTION_GT | OPTION_LT,
    ANY_CONDITION = ANY_PRESENCE | ANY_ORDER,
    ANY_COMPARISON = OPTION_IFEQ | OPTION_IFNE | OPTION_IFDEQ | OPTION_IFDNE,
    ANY_INCREMENT = OPTION_BYINT | OPTION_BYFLOAT,
    ANY_BOUND = OPTION_LBOUND | OPTION_UBOUND,
};

/* The values stay text, since each command has its own moment at which to reject them. */
struct options {
    unsigned given;
    struct slice time;      /* What followed ANY_TIME. */
    struct slice comparand; /* What followed ANY_COMPARISON. */
};

enum option option_named(struct slice word);

/* Adds the option at `*position`, and moves past it and its value. Returns OPTION_NONE if it is not allowed,
 * contradicts an earlier one or lacks its value. */
enum option options_take(const struct call *call, size_t *position, unsigned allowed,
                         struct options *options);

/* Reads every argument from `first` on. An option may be repeated, and its last value counts. */
static inline enum status options_parse(const struct call *call, size_t first, unsigned allowed,
                                        struct options *options) {
    *options = (struct options){0};
    for (size_t position = first; position < call->count;)
        if (!options_take(call, &position, allowed, options)) return STATUS_SYNTAX;
    return STATUS_OK;
}
