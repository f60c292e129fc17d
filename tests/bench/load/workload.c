#include "workload.h"

#include <inttypes.h>

enum {
    KEY_DIGITS = 12
};

/* Takes what comes before the next separator off the front of `text`, and the separator too. */
static struct slice take_until(struct slice *text, char separator) {
    const char *end = memchr(text->data, separator, text->length);
    struct slice part = {text->data, end ? (size_t)(end - text->data) : text->length};
    *text = slice_skip(*text, part.length + (end != NULL));
    return part;
}

static bool is_blank(char letter) {
    return letter == '#' || letter == '@';
}

static bool add_word(struct stencil *stencil, struct slice word, const struct options *options) {
    bool is_value = slice_equal(word, SLICE("VALUE"));
    size_t length = is_value ? (size_t)options->value_size : word.length;
    for (size_t i = 0; i < word.length; i++) length += is_blank(word.data[i]) ? KEY_DIGITS - 1 : 0;
    buffer_printf(&stencil->text, "$%zu\r\n", length);
    for (size_t i = 0; is_value && i < length; i++) buffer_append(&stencil->text, SLICE("v"));
    for (const char *letter = word.data; !is_value && letter < word.data + word.length; letter++) {
        if (!is_blank(*letter)) {
            buffer_append(&stencil->text, (struct slice){*letter == '_' ? " " : letter, 1});
            continue;
        }
        if (stencil->number_count == STENCIL_MOST_NUMBERS) return false;
        stencil->numbers[stencil->number_count++] = (struct blank){stencil->text.length, *letter == '@'};
        buffer_printf(&stencil->text, "%0*d", KEY_DIGITS, 0);
    }
    buffer_append(&stencil->text, SLICE("\r\n"));
    return true;
}

static bool render(struct stencil *stencil, struct slice command, const struct options *options) {
    size_t count = 0;
    for (struct slice rest = command; rest.length > 0;) count += take_until(&rest, ' ').length > 0;
    buffer_printf(&stencil->text, "*%zu\r\n", count);
    while (command.length > 0) {
        struct slice word = take_until(&command, ' ');
        if (word.length > 0 && !add_word(stencil, word, options)) return false;
    }
    return count > 0;
}

static void spell_out(const struct options *options, struct buffer *pattern) {
    const char *name = options->workload;
    bool is_mix = strcmp(name, "mix") == 0;
    if (strcmp(name, "get") == 0 || strcmp(name, "incr") == 0) {
        buffer_printf(pattern, "%s key:#", name);
    } else if (strcmp(name, "mget") == 0) {
        for (int i = 0; i <= 16; i++) buffer_append(pattern, i == 0 ? SLICE("MGET") : SLICE(" key:#"));
    } else if (is_mix || strcmp(name, "set") == 0) {
        for (int i = 0; is_mix && i < 9; i++) buffer_append(pattern, SLICE("GET key:#;"));
        buffer_append(pattern, SLICE("SET key:# VALUE"));
        if (options->ttl) buffer_printf(pattern, " EX %" PRId64, options->ttl);
        if (options->deadline) buffer_printf(pattern, " PXAT %" PRId64, options->deadline);
    } else {
        buffer_append(pattern, slice_of(name));
    }
}

static bool compile(struct pattern *pattern, struct slice text, const struct options *options,
                    struct memory *memory) {
    while (text.length > 0) {
        if (pattern->count == PATTERN_MOST_COMMANDS) return false;
        struct stencil *stencil = &pattern->commands[pattern->count++];
        stencil->text.memory = memory;
        if (!render(stencil, take_until(&text, ';'), options)) return false;
    }
    return true;
}

bool workload_init(struct workload *workload, const struct options *options, struct memory *memory) {
    *workload = (struct workload){options, .random = {(uint64_t)options->seed}};
    struct buffer load = {.memory = memory}, wait = load;
    spell_out(options, &load);
    /* With no timeout, any reply means that the replicas have the batch. */
    if (options->wait) buffer_printf(&wait, "WAIT %" PRId64 " 0", options->wait);
    /* Without a key to take, a pass over the keys would never end. */
    bool is_sound = load.length > 0 && (!options->each_key_once || memchr(load.data, '#', load.length)) &&
                    compile(&workload->load, buffer_slice(&load), options, memory) &&
                    compile(&workload->batch_end, buffer_slice(&wait), options, memory) &&
                    compile(&workload->greeting, slice_of(options->greeting), options, memory) &&
                    compile(&workload->subscription, slice_of(options->subscription), options, memory);
    buffer_release(&load);
    buffer_release(&wait);

    for (size_t number = 0; number < COUNT_OF(workload->four_digits); number++)
        for (size_t place = 4, rest = number; place-- > 0; rest /= 10)
            workload->four_digits[number][place] = (char)('0' + rest % 10);
    return is_sound;
}

void workload_release(struct workload *workload) {
    struct pattern *patterns[] = {&workload->load, &workload->batch_end, &workload->greeting,
                                  &workload->subscription};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        for (size_t j = 0; j < patterns[i]->count; j++) buffer_release(&patterns[i]->commands[j].text);
}

static uint64_t next_key(struct workload *workload) {
    const struct options *options = workload->options;
    uint64_t keys = (uint64_t)options->keys;
    /* The last MGET of a pass may wrap around. */
    uint64_t index =
        options->each_key_once ? workload->keys_taken++ % keys : random_below(&workload->random, keys);
    return (uint64_t)options->first_key + index;
}

static void write_digits(const struct workload *workload, char *digits, uint64_t number) {
    memcpy(digits, workload->four_digits[number / 100000000], 4);
    memcpy(digits + 4, workload->four_digits[number / 10000 % 10000], 4);
    memcpy(digits + 8, workload->four_digits[number % 10000], 4);
}

size_t workload_append(const struct workload *workload, const struct pattern *pattern, uint64_t number,
                       struct buffer *output) {
    for (const struct stencil *stencil = pattern->commands; stencil < pattern->commands + pattern->count;
         stencil++) {
        size_t start = output->length;
        buffer_append(output, buffer_slice(&stencil->text));
        for (size_t i = 0; i < stencil->number_count; i++)
            write_digits(workload, output->data + start + stencil->numbers[i].at, number);
    }
    return pattern->count;
}

static void append_request(struct workload *workload, const struct stencil *stencil, struct buffer *output) {
    size_t start = output->length;
    buffer_append(output, buffer_slice(&stencil->text));
    for (size_t i = 0; i < stencil->number_count; i++) {
        if (!stencil->numbers[i].repeats) workload->last_key = next_key(workload);
        write_digits(workload, output->data + start + stencil->numbers[i].at, workload->last_key);
    }
}

size_t workload_next_batch(struct workload *workload, struct buffer *output) {
    const struct options *options = workload->options;
    size_t count = 0;
    for (; count < (size_t)options->pipeline && workload->keys_taken < (uint64_t)options->keys; count++) {
        append_request(workload, &workload->load.commands[workload->next_command], output);
        if (++workload->next_command == workload->load.count) workload->next_command = 0;
    }
    workload->requests += count;
    return count == 0 ? 0 : count + workload_append(workload, &workload->batch_end, 0, output);
}
