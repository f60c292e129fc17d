/* node/config/events.h: the letters of notify-keyspace-events. */
#pragma once

enum notify_flags {
    NOTIFY_KEYSPACE = 1 << 0,  /* K */
    NOTIFY_KEYEVENT = 1 << 1,  /* E */
    NOTIFY_GENERIC = 1 << 2,   /* g */
    NOTIFY_STRING = 1 << 3,    /* $ */
    NOTIFY_EXPIRED = 1 << 4,   /* x */
    NOTIFY_EVICTED = 1 << 5,   /* e */
    NOTIFY_KEY_MISS = 1 << 30, /* m */
};
