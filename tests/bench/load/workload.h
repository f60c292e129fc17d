/* tests/bench/load/workload.h: makes requests from a pattern: commands, parted by semicolons, that are sent
 * by turns.
 *
 * In a word, # stands for the 12 digits of a key's number, and @ for the same digits again. VALUE is a value,
 * and _ a space. Each command is rendered once, so that a request costs a copy and its digits. */
#pragma once

#include "options.h"

#include "keyspace/base/buffer.h"
#include "keyspace/base/random.h"

enum {
    STENCIL_MOST_NUMBERS = 32,
    PATTERN_MOST_COMMANDS = 16,
};

struct stencil {
    struct buffer text;
    size_t number_count;
    struct blank {
        size_t at;
        bool repeats;
    } numbers[STENCIL_MOST_NUMBERS];
};

struct pattern {
    size_t count;
    struct stencil commands[PATTERN_MOST_COMMANDS];
};

struct workload {
    const struct options *options;
    struct pattern load, greeting, subscription;
    struct pattern batch_end; /* WAIT, or empty. */
    size_t next_command;
    struct random random;
    uint64_t requests; /* Made so far, WAITs left out. */
    uint64_t keys_taken, last_key;
    char four_digits[10000][4];
};

/* Borrows `options`. Returns false if one of their patterns is malformed or too long. */
MUST_USE bool workload_init(struct workload *workload, const struct options *options, struct memory *memory);
void workload_release(struct workload *workload);

/* Appends a whole pattern, with `number` in every blank. Returns how many replies it will get. */
size_t workload_append(const struct workload *workload, const struct pattern *pattern, uint64_t number,
                       struct buffer *output);

/* Appends a batch to `output`. Returns how many replies it will get: none once the keys are used up. */
size_t workload_next_batch(struct workload *workload, struct buffer *output);
