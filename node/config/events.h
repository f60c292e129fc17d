/* node/config/events.h: the letters of notify-keyspace-events. */
#pragma once

enum notify_flags {
    NOTIFY_KEYSPACE = 1 << 0,      /* K */
    NOTIFY_KEYEVENT = 1 << 1,      /* E */
    NOTIFY_GENERIC = 1 << 2,       /* g */
    NOTIFY_STRING = 1 << 3,        /* $ */
    NOTIFY_LIST = 1 << 4,          /* l */
    NOTIFY_SET = 1 << 5,           /* s */
    NOTIFY_HASH = 1 << 6,          /* h */
    NOTIFY_SORTED_SET = 1 << 7,    /* z */
    NOTIFY_STREAM = 1 << 8,        /* t */
    NOTIFY_EXPIRED = 1 << 9,       /* x */
    NOTIFY_EVICTED = 1 << 10,      /* e */
    NOTIFY_NEW = 1 << 11,          /* n */
    NOTIFY_OVERWRITTEN = 1 << 12,  /* o */
    NOTIFY_TYPE_CHANGED = 1 << 13, /* c */
    NOTIFY_KEY_MISS = 1 << 14,     /* m */
};
