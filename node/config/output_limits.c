/* client-output-buffer-limit: for each class that it names, a hard limit, a soft limit and its seconds. */
#include "node/config/lines.h"
#include "node/config/types.h"

#include <inttypes.h>

/* As CONFIG GET shows them. */
static const char *const class_names[] = {
    [OUTPUT_NORMAL] = "normal", [OUTPUT_REPLICA] = "slave", [OUTPUT_PUBSUB] = "pubsub"};

static bool take_number(struct slice *text, const struct setting_type *type, int64_t most, int64_t *number,
                        struct buffer *problem) {
    struct slice word;
    if (!take_bare_word(text, &word))
        return config_refuse(problem, "Wrong number of arguments in buffer limit configuration.");
    return type->parse(&(struct setting){.maximum = most}, number, word, problem);
}

static bool parse_limits(const struct setting *setting, void *field, struct slice text,
                         struct buffer *problem) {
    (void)setting;
    struct output_limit limits[OUTPUT_CLASSES];
    memcpy(limits, field, sizeof limits);
    for (struct slice name; take_bare_word(&text, &name);) {
        if (slice_is(name, "replica")) name = slice_of(class_names[OUTPUT_REPLICA]);
        size_t kind = 0;
        while (kind < OUTPUT_CLASSES && !slice_is(name, class_names[kind])) kind++;
        if (kind == OUTPUT_CLASSES)
            return config_refuse(problem, "Invalid client class specified in buffer limit configuration.");
        if (!take_number(&text, &setting_bytes, INT64_MAX, &limits[kind].hard, problem) ||
            !take_number(&text, &setting_bytes, INT64_MAX, &limits[kind].soft, problem) ||
            !take_number(&text, &setting_integer, INT32_MAX, &limits[kind].soft_seconds, problem))
            return false;
    }
    memcpy(field, limits, sizeof limits);
    return true;
}

static void format_limits(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    const struct output_limit *limits = field;
    for (size_t i = 0; i < OUTPUT_CLASSES; i++)
        buffer_printf(text, "%s%s %" PRId64 " %" PRId64 " %" PRId64, i > 0 ? " " : "", class_names[i],
                      limits[i].hard, limits[i].soft, limits[i].soft_seconds);
}

const struct setting_type setting_output_limits = {parse_limits, format_limits, .is_list = true};
