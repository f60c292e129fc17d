#include "deploy/cli/doctor/wording.h"

#include <ctype.h>
#include <inttypes.h>

static struct line escape(struct slice name, const char *also) {
    struct line line = {""};
    for (size_t i = 0; i < name.length; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        line_add(&line, isprint(byte) && !strchr(also, byte) ? "%c" : "\\x%02x", byte);
    }
    return line;
}

struct line escaped(struct slice name) {
    return escape(name, "\\");
}

static struct line quoted(struct slice name) {
    bool is_plain = name.length > 0;
    for (size_t i = 0; i < name.length; i++)
        is_plain &=
            isalnum((unsigned char)name.data[i]) || (name.data[i] && strchr(":_-.,/@=+*?[]{}", name.data[i]));
    return is_plain ? escaped(name) : line_of("\"%s\"", escape(name, "\\\"'`$!").text);
}

struct line quoted_pattern(const struct pattern *pattern) {
    return quoted(pattern_text(pattern));
}

struct line quoted_key(const struct leader *key) {
    return line_of("%s%s", quoted(leader_name(key)).text, key->name_length > LEADER_NAME_MAX ? "..." : "");
}

struct line in_digits(uint64_t count) {
    struct line digits = line_of("%" PRIu64, count), line = {""};
    for (size_t at = 0, length = strlen(digits.text); at < length; at++)
        line_add(&line, "%s%c", at > 0 && (length - at) % 3 == 0 ? "," : "", digits.text[at]);
    return line;
}

struct line in_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < COUNT_OF(units); unit++) size /= 1024;
    return line_of("%.*f %s", unit > 0 && size < 100, size, units[unit]);
}

struct line in_time(uint64_t seconds) {
    static const struct {
        const char *name;
        uint64_t seconds;
    } units[] = {{"d", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && seconds < units[unit].seconds) unit++;
    struct line line = line_of("%" PRIu64 " %s", seconds / units[unit].seconds, units[unit].name);
    uint64_t rest = seconds % units[unit].seconds;
    if (unit + 1 < COUNT_OF(units) && rest >= units[unit + 1].seconds)
        line_add(&line, " %" PRIu64 " %s", rest / units[unit + 1].seconds, units[unit + 1].name);
    return line;
}

unsigned percent(uint64_t part, uint64_t whole) {
    if (whole == 0) return 0;
    unsigned rounded = (unsigned)MIN(100.0 * (double)part / (double)whole + 0.5, 1e6);
    return part < whole ? MIN(rounded, 99) : rounded;
}
