/* The types of the settings that have no effect. */
#include "node/config/types.h"

#include "keyspace/base/number.h"

#include <ctype.h>

enum {
    VALUE_MAX = 127
};

/* The name and value at `entry`, each with its NUL. */
static size_t entry_size(const char *entry) {
    size_t name_size = strlen(entry) + 1;
    return name_size + strlen(entry + name_size) + 1;
}

/* Returns the end of the entries if there is none. */
static size_t find_entry(const struct inert_values *values, const char *name) {
    size_t at = 0;
    while (at < values->length && strcmp(values->entries + at, name) != 0)
        at += entry_size(values->entries + at);
    return at;
}

const char *config_inert_value(const struct inert_values *values, const char *name) {
    size_t at = find_entry(values, name);
    return at < values->length ? values->entries + at + strlen(name) + 1 : NULL;
}

static bool remember(struct inert_values *values, const char *name, const char *value,
                     struct buffer *problem) {
    size_t at = find_entry(values, name), name_size = strlen(name) + 1, value_size = strlen(value) + 1;
    size_t old_size = at < values->length ? entry_size(values->entries + at) : 0;
    size_t new_size = name_size + value_size;
    if (values->length - old_size + new_size > sizeof values->entries)
        return config_refuse(problem, "too many settings without effect are set");
    memmove(values->entries + at + new_size, values->entries + at + old_size, values->length - at - old_size);
    memcpy(values->entries + at, name, name_size);
    memcpy(values->entries + at + name_size, value, value_size);
    values->length = values->length - old_size + new_size;
    return true;
}

/* The default shows what kind of value it takes. */
static const struct setting_type *kind_of(const struct setting *setting, struct slice text) {
    struct slice usual = slice_of(setting->default_text);
    int64_t unused;
    /* Some that look like switches have a third choice, so only a number is held to its kind. */
    if (!number_parse(usual, &unused))
        return slice_is(text, "yes") || slice_is(text, "no") ? &setting_switch : &setting_text;
    return text.length > 1 && isdigit((unsigned char)text.data[0]) ? &setting_bytes : &setting_integer;
}

static bool parse_inert(const struct setting *setting, void *field, struct slice text,
                        struct buffer *problem) {
    const struct setting_type *type = kind_of(setting, text);
    struct setting plain = {.minimum = INT64_MIN, .maximum = INT64_MAX};
    if (type == &setting_text) plain = (struct setting){.maximum = VALUE_MAX};
    union {
        int64_t number;
        char text[VALUE_MAX + 1];
    } value = {0};
    if (!type->parse(&plain, &value, text, problem)) return false;
    if (setting->minimum > 0 && value.number < setting->minimum)
        return config_refuse(problem, "%s", setting->help);

    struct buffer shown = {.memory = problem->memory};
    type->format(&plain, &value, &shown);
    buffer_append(&shown, SLICE("\0"));
    bool remembered = remember(field, setting->name, shown.data, problem);
    buffer_release(&shown);
    return remembered;
}

static void format_inert(const struct setting *setting, const void *field, struct buffer *text) {
    const char *value = config_inert_value(field, setting->name);
    buffer_append(text, slice_of(value ? value : setting->default_text));
}

static bool parse_constant(const struct setting *setting, void *field, struct slice text,
                           struct buffer *problem) {
    const char *only = setting->default_text;
    if (!only) return config_refuse(problem, "%s. Remove this setting", setting->help);
    if (slice_is(text, only)) return remember(field, setting->name, only, problem);
    return config_refuse(problem, "%s. Only %s %s is accepted", setting->help, setting->name,
                         only[0] ? only : "\"\"");
}

const struct setting_type setting_inert = {parse_inert, format_inert, .is_list = true};
const struct setting_type setting_constant = {parse_constant, format_inert, .is_list = true};
