#include "keyspace/base/stow.h"

#include <stdint.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

void stow_long(char *to, struct slice from) {
    size_t at = -(uintptr_t)to % CACHE_LINE;
    memcpy(to, from.data, at);
#ifdef __SSE2__
    for (; at + sizeof(__m128i) <= from.length; at += sizeof(__m128i))
        _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from.data + at)));
    _mm_sfence();
#endif
    memcpy(to + at, from.data + at, from.length - at);
}
