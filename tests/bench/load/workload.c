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

bool workload_init(struct workload *workload, const struct options *options, struct memory *memory) {
    *workload =
        (struct workload){options, .random = {(uint64_t)options->seed}, .batch_end.text.memory = memory};
    struct buffer pattern = {.memory = memory};
    spell_out(options, &pattern);
    /* Without a key to take, a pass over the keys would never end. */
    bool is_sound =
        pattern.length > 0 && (!options->each_key_once || memchr(pattern.data, '#', pattern.length));
    for (struct slice rest = buffer_slice(&pattern); is_sound && rest.length > 0;) {
        struct stencil *stencil = &workload->commands[workload->command_count++];
        stencil->text.memory = memory;
        is_sound = render(stencil, take_until(&rest, ';'), options) &&
                   (rest.length == 0 || workload->command_count < WORKLOAD_MOST_COMMANDS);
    }
    pattern.length = 0;
    buffer_printf(&pattern, "WAIT %" PRId64 " 0",
                  options->wait); /* Any reply means that they have the batch. */
    render(&workload->batch_end, buffer_slice(&pattern), options);
    buffer_release(&pattern);

    for (size_t number = 0; number < COUNT_OF(workload->four_digits); number++)
        for (size_t place = 4, rest = number; place-- > 0; rest /= 10)
            workload->four_digits[number][place] = (char)('0' + rest % 10);
    return is_sound;
}

void workload_release(struct workload *workload) {
    for (size_t i = 0; i < workload->command_count; i++) buffer_release(&workload->commands[i].text);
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
    for (size_t i = 0; i < stencil->number_count; i++) {
        char *digits = output->data + start + stencil->numbers[i].at;
        if (!stencil->numbers[i].repeats) workload->last_key = next_key(workload);
        uint64_t key = workload->last_key;
        memcpy(digits, workload->four_digits[key / 100000000], 4);
        memcpy(digits + 4, workload->four_digits[key / 10000 % 10000], 4);
        memcpy(digits + 8, workload->four_digits[key % 10000], 4);
    }
}

size_t workload_next_batch(struct workload *workload, struct buffer *output) {
    const struct options *options = workload->options;
    size_t count = 0;
    for (; count < (size_t)options->pipeline && workload->keys_taken < (uint64_t)options->keys; count++) {
        append_request(workload, &workload->commands[workload->next_command], output);
        if (++workload->next_command == workload->command_count) workload->next_command = 0;
    }
    workload->requests += count;
    if (count == 0 || !options->wait) return count;
    append_request(workload, &workload->batch_end, output);
    return count + 1;
}
