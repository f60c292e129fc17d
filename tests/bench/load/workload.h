/* tests/bench/load/workload.h: makes requests. Each command is rendered once, so that a request costs a
 * copy and the digits of its keys. */
#pragma once

#include "options.h"

#include "keyspace/base/buffer.h"
#include "keyspace/base/random.h"

enum {
    STENCIL_MOST_KEYS = 16
};

struct stencil {
    struct buffer text;
    size_t key_count;
    size_t digits_at[STENCIL_MOST_KEYS];
};

struct workload {
    const struct options *options;
    struct stencil usual;
    struct stencil every_tenth;
    struct stencil batch_end; /* WAIT, or empty. */
    struct random random;
    uint64_t requests; /* Made so far, WAITs left out. */
    uint64_t keys_taken;
    char four_digits[10000][4];
};

/* Borrows `options`. Returns false if they name no workload. */
MUST_USE bool workload_init(struct workload *workload, const struct options *options, struct memory *memory);
void workload_release(struct workload *workload);

/* Appends a batch to `output`. Returns how many replies it will get: none once the keys are used up. */
size_t workload_next_batch(struct workload *workload, struct buffer *output);
