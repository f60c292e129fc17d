/* node/commands/bits.h: loops over long runs of bits. Bit 0 is the highest of the first byte. */
#pragma once

#include "keyspace/base/slice.h"

#include <stdint.h>

/* For a static function: it is also compiled for newer processors, and the loader picks a version. The
 * unit tests run a second time with MAYFLY_PORTABLE, which leaves only the version for the oldest. */
#if defined __x86_64__ && !defined MAYFLY_PORTABLE
#define HAS_X86_VERSIONS
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "sse4.2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

enum bit_operation {
    BITS_AND,
    BITS_OR,
    BITS_XOR,
    BITS_NOT, /* Of the source alone. */
};

/* From `first` up to but without `end`, which lies further on. */
struct bit_range {
    size_t first, end;
};

size_t bits_count(const char *bytes, struct bit_range range);
size_t bits_find(const char *bytes, struct bit_range range, bool bit); /* `range.end` if there is none. */
/* Changes as many bytes of `target` as `source` has. They must not overlap. */
void bits_combine(enum bit_operation operation, char *target, struct slice source);
