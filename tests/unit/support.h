/* tests/unit/support.h: cmocka, a seeded generator, and assertions on slices. */
#pragma once

#include "keyspace/base/buffer.h"
#include "keyspace/base/random.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* The seed is printed first, so that it shows even if the test then aborts. MAYFLY_SEED picks another. */
static inline struct random seeded_random(void) {
    const char *text = getenv("MAYFLY_SEED");
    uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
    print_message("MAYFLY_SEED=%" PRIu64 "\n", seed);
    return (struct random){seed};
}

static inline bool one_in(struct random *random, uint64_t odds) {
    return random_below(random, odds) == 0;
}

/* Fills `bytes`, and returns them as a slice. */
static inline struct slice random_bytes(struct random *random, char *bytes, size_t length) {
    for (size_t at = 0; at < length; at += sizeof(uint64_t))
        memcpy(bytes + at, &(uint64_t){random_next(random)}, MIN(sizeof(uint64_t), length - at));
    return (struct slice){bytes, length};
}

#define assert_slice_equal(actual, expected) check_slice_equal(actual, expected, __FILE__, __LINE__)
#define assert_slice_contains(actual, part) check_slice_contains(actual, part, __FILE__, __LINE__)

static inline void fail_with_slices(struct slice actual, const char *relation, struct slice expected,
                                    const char *file, int line) {
    print_error("\"%.*s\" (%zu bytes) %s \"%.*s\" (%zu bytes)\n", (int)MIN(actual.length, 300), actual.data,
                actual.length, relation, (int)MIN(expected.length, 300), expected.data, expected.length);
    _fail(file, line);
}

static inline void check_slice_equal(struct slice actual, struct slice expected, const char *file, int line) {
    if (!slice_equal(actual, expected)) fail_with_slices(actual, "is not", expected, file, line);
}

static inline void check_slice_contains(struct slice actual, const char *part, const char *file, int line) {
    if (!memmem(actual.data, actual.length, part, strlen(part)))
        fail_with_slices(actual, "lacks", slice_of(part), file, line);
}
