#include "workload.h"

#include "keyspace/base/number.h"

#include <assert.h>

enum {
    KEY_DIGITS = 12
};

static void add_word(struct stencil *stencil, struct slice word) {
    buffer_printf(&stencil->text, "$%zu\r\n%.*s\r\n", word.length, (int)word.length, word.data);
}

static void add_command(struct stencil *stencil, const char *name, int argument_count) {
    buffer_printf(&stencil->text, "*%d\r\n", 1 + argument_count);
    add_word(stencil, slice_of(name));
}

static void add_number(struct stencil *stencil, int64_t number) {
    char text[NUMBER_TEXT_MAX];
    add_word(stencil, (struct slice){text, number_format(text, number)});
}

static void add_key(struct stencil *stencil) {
    assert(stencil->key_count < STENCIL_MOST_KEYS);
    add_word(stencil, SLICE("key:000000000000"));
    stencil->digits_at[stencil->key_count++] = stencil->text.length - strlen("\r\n") - KEY_DIGITS;
}

static void add_value(struct stencil *stencil, int size) {
    buffer_printf(&stencil->text, "$%d\r\n", size);
    for (int i = 0; i < size; i++) buffer_append(&stencil->text, SLICE("v"));
    buffer_append(&stencil->text, SLICE("\r\n"));
}

static void render_get(struct stencil *stencil, const struct options *options) {
    (void)options;
    add_command(stencil, "GET", 1);
    add_key(stencil);
}

static void render_incr(struct stencil *stencil, const struct options *options) {
    (void)options;
    add_command(stencil, "INCR", 1);
    add_key(stencil);
}

static void render_mget(struct stencil *stencil, const struct options *options) {
    (void)options;
    add_command(stencil, "MGET", STENCIL_MOST_KEYS);
    for (int i = 0; i < STENCIL_MOST_KEYS; i++) add_key(stencil);
}

static void render_set(struct stencil *stencil, const struct options *options) {
    bool expires = options->ttl || options->deadline;
    add_command(stencil, "SET", expires ? 4 : 2);
    add_key(stencil);
    add_value(stencil, (int)options->value_size);
    if (!expires) return;
    add_word(stencil, options->ttl ? SLICE("EX") : SLICE("PXAT"));
    add_number(stencil, options->ttl ? options->ttl : options->deadline);
}

static void render_wait(struct stencil *stencil, const struct options *options) {
    add_command(stencil, "WAIT", 2);
    add_number(stencil, options->wait);
    add_number(stencil, 0); /* No timeout, so any reply means that the replicas have the batch. */
}

static const struct {
    const char *name;
    void (*usual)(struct stencil *, const struct options *);
    void (*every_tenth)(struct stencil *, const struct options *);
} kinds[] = {
    {"get", render_get, render_get}, {"set", render_set, render_set},    {"incr", render_incr, render_incr},
    {"mix", render_get, render_set}, {"mget", render_mget, render_mget},
};

bool workload_init(struct workload *workload, const struct options *options, struct memory *memory) {
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && strcmp(kinds[kind].name, options->workload) != 0) kind++;
    if (kind == COUNT_OF(kinds)) return false;

    *workload = (struct workload){.options = options, .random = {(uint64_t)options->seed}};
    workload->usual = workload->every_tenth = workload->batch_end = (struct stencil){.text.memory = memory};
    kinds[kind].usual(&workload->usual, options);
    kinds[kind].every_tenth(&workload->every_tenth, options);
    if (options->wait) render_wait(&workload->batch_end, options);

    for (size_t number = 0; number < COUNT_OF(workload->four_digits); number++)
        for (size_t place = 4, rest = number; place-- > 0; rest /= 10)
            workload->four_digits[number][place] = (char)('0' + rest % 10);
    return true;
}

void workload_release(struct workload *workload) {
    buffer_release(&workload->usual.text);
    buffer_release(&workload->every_tenth.text);
    buffer_release(&workload->batch_end.text);
}

static uint64_t next_key(struct workload *workload) {
    const struct options *options = workload->options;
    uint64_t keys = (uint64_t)options->keys;
    /* The last MGET of a pass may wrap around. */
    uint64_t index =
        options->each_key_once ? workload->keys_taken++ % keys : random_below(&workload->random, keys);
    return (uint64_t)options->first_key + index;
}

static void append_request(struct workload *workload, const struct stencil *stencil, struct buffer *output) {
    size_t start = output->length;
    buffer_append(output, buffer_slice(&stencil->text));
    for (size_t i = 0; i < stencil->key_count; i++) {
        char *digits = output->data + start + stencil->digits_at[i];
        uint64_t key = next_key(workload);
        memcpy(digits, workload->four_digits[key / 100000000], 4);
        memcpy(digits + 4, workload->four_digits[key / 10000 % 10000], 4);
        memcpy(digits + 8, workload->four_digits[key % 10000], 4);
    }
}

size_t workload_next_batch(struct workload *workload, struct buffer *output) {
    const struct options *options = workload->options;
    size_t count = 0;
    for (; count < (size_t)options->pipeline && workload->keys_taken < (uint64_t)options->keys; count++) {
        bool tenth = ++workload->requests % 10 == 0;
        append_request(workload, tenth ? &workload->every_tenth : &workload->usual, output);
    }
    if (count == 0 || !options->wait) return count;
    append_request(workload, &workload->batch_end, output);
    return count + 1;
}
