/* The plain types. The others have files of their own. */
#include "node/config/types.h"

#include "keyspace/base/number.h"

#include <ctype.h>
#include <inttypes.h>

bool config_refuse(struct buffer *problem, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(problem, format, arguments);
    va_end(arguments);
    return false;
}

static bool parse_switch(const struct setting *setting, void *field, struct slice text,
                         struct buffer *problem) {
    (void)setting;
    if (!slice_is(text, "yes") && !slice_is(text, "no"))
        return config_refuse(problem, "argument must be 'yes' or 'no'");
    *(bool *)field = slice_is(text, "yes");
    return true;
}

static void format_switch(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    buffer_append(text, *(const bool *)field ? SLICE("yes") : SLICE("no"));
}

static bool refuse_range(const struct setting *setting, struct buffer *problem) {
    return config_refuse(problem, "argument must be between %" PRId64 " and %" PRId64 " inclusive",
                         setting->minimum, setting->maximum);
}

static bool store_number(const struct setting *setting, void *field, int64_t value, struct buffer *problem) {
    if (value < setting->minimum || value > setting->maximum) return refuse_range(setting, problem);
    *(int64_t *)field = value;
    return true;
}

static bool parse_integer(const struct setting *setting, void *field, struct slice text,
                          struct buffer *problem) {
    int64_t value;
    if (!number_parse(text, &value))
        return config_refuse(problem, "argument couldn't be parsed into an integer");
    return store_number(setting, field, value, problem);
}

/* 0 if there is no such unit. */
static int64_t unit_size(struct slice name) {
    static const struct {
        const char *name;
        int64_t size;
    } units[] = {{"", 1},        {"b", 1},    {"k", 1000},       {"kb", KIB},
                 {"m", 1000000}, {"mb", MIB}, {"g", 1000000000}, {"gb", GIB}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_is(name, units[i].name)) return units[i].size;
    return 0;
}

/* Redis reads a bare unit as 0, and lets a huge number wrap. Either would lift a limit, so both are refused.
 */
static bool parse_bytes(const struct setting *setting, void *field, struct slice text,
                        struct buffer *problem) {
    size_t digits = 0;
    while (digits < text.length && isdigit((unsigned char)text.data[digits])) digits++;
    int64_t unit = unit_size(slice_skip(text, digits));
    if (digits == 0 || unit == 0) return config_refuse(problem, "argument must be a memory value");

    struct slice number = {text.data, digits};
    while (number.length > 1 && number.data[0] == '0') number = slice_skip(number, 1);
    int64_t count;
    if (!number_parse(number, &count) || count > INT64_MAX / unit) return refuse_range(setting, problem);
    return store_number(setting, field, count * unit, problem);
}

static void format_number(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    buffer_printf(text, "%" PRId64, *(const int64_t *)field);
}

static bool parse_choice(const struct setting *setting, void *field, struct slice text,
                         struct buffer *problem) {
    for (int64_t i = 0; setting->choices[i]; i++) {
        if (!slice_is(text, setting->choices[i])) continue;
        *(int64_t *)field = i;
        return true;
    }
    buffer_printf(problem, "argument(s) must be one of the following: %s", setting->choices[0]);
    for (size_t i = 1; setting->choices[i]; i++) buffer_printf(problem, ", %s", setting->choices[i]);
    return false;
}

static void format_choice(const struct setting *setting, const void *field, struct buffer *text) {
    buffer_append(text, slice_of(setting->choices[*(const int64_t *)field]));
}

static bool parse_text(const struct setting *setting, void *field, struct slice text,
                       struct buffer *problem) {
    if (text.length < (size_t)setting->minimum || text.length > (size_t)setting->maximum)
        return config_refuse(problem, "argument must be between %" PRId64 " and %" PRId64 " bytes long",
                             setting->minimum, setting->maximum);
    if (memchr(text.data, '\0', text.length))
        return config_refuse(problem, "argument must not hold a NUL byte");
    memset(field, 0, (size_t)setting->maximum + 1);
    slice_copy(field, text);
    return true;
}

static void format_text(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    buffer_append(text, slice_of(field));
}

static bool parse_name(const struct setting *setting, void *field, struct slice text,
                       struct buffer *problem) {
    for (size_t i = 0; i < text.length; i++)
        if (!isalnum((unsigned char)text.data[i]) && !strchr(".-_", text.data[i]))
            return config_refuse(problem, "argument may hold only letters, digits, '.', '-' and '_'");
    return parse_text(setting, field, text, problem);
}

static bool parse_port(const struct setting *setting, void *field, struct slice text,
                       struct buffer *problem) {
    bool has_auto = setting->minimum == CONFIG_PORT_AUTO;
    int64_t port = 0;
    if (has_auto && slice_is(text, "auto")) {
        port = CONFIG_PORT_AUTO;
    } else if (!slice_is(text, "off") && (!number_parse(text, &port) || port < 0 || port > UINT16_MAX)) {
        return config_refuse(problem, "argument must be a port up to %d%s or 'off'", UINT16_MAX,
                             has_auto ? ", 'auto'" : "");
    }
    return store_number(setting, field, port, problem);
}

static void format_port(const struct setting *setting, const void *field, struct buffer *text) {
    int64_t port = *(const int64_t *)field;
    if (port > 0) {
        format_number(setting, field, text);
    } else {
        buffer_append(text, port == CONFIG_PORT_AUTO ? SLICE("auto") : SLICE("off"));
    }
}

static bool parse_stream(const struct setting *setting, void *field, struct slice text,
                         struct buffer *problem) {
    (void)setting;
    struct expiry_stream_setting stream = {0};
    if (text.length > 0) {
        const char *space = memrchr(text.data, ' ', text.length);
        struct slice key = {text.data, space ? (size_t)(space - text.data) : 0};
        if (!space || !number_parse(slice_skip(text, key.length + 1), &stream.max_length) ||
            stream.max_length < 1)
            return config_refuse(problem, "argument must be a key and a length above 0, or empty");
        if (!parse_text(&(struct setting){.minimum = 1, .maximum = CONFIG_NAME_MAX}, stream.key, key,
                        problem))
            return false;
    }
    *(struct expiry_stream_setting *)field = stream;
    return true;
}

static void format_stream(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    const struct expiry_stream_setting *stream = field;
    if (stream->max_length > 0) buffer_printf(text, "%s %" PRId64, stream->key, stream->max_length);
}

const struct setting_type setting_stream = {parse_stream, format_stream, .is_list = true};
const struct setting_type setting_switch = {parse_switch, format_switch};
const struct setting_type setting_integer = {parse_integer, format_number};
const struct setting_type setting_bytes = {parse_bytes, format_number};
const struct setting_type setting_choice = {parse_choice, format_choice};
const struct setting_type setting_text = {parse_text, format_text};
const struct setting_type setting_name = {parse_name, format_text};
const struct setting_type setting_port = {parse_port, format_port};
