/* keyspace/base/macros.h: the few macros that every layer uses. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define HOT __attribute__((flatten)) /* Inlines all that it calls, but for what is COLD or NEVER_INLINE. */
#define COLD __attribute__((cold, noinline))
#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, field) \
    ((type *)(void *)&((char *)(pointer))[-(ptrdiff_t)offsetof(type, field)])

/* GCC takes a function that only prefetches for one with no effect, and drops the call. The asm prevents
 * that. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

#define CACHE_LINE ((size_t)64)
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
