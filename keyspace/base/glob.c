#include "keyspace/base/glob.h"

#include "keyspace/base/macros.h"

/* Bytes stay plain chars, so that ranges order those above 127 as Redis does on the same machine. */
static char fold(char byte, bool ignore_case) {
    return (char)(ignore_case && byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

static char take(struct slice *pattern) {
    char byte = pattern->data[0];
    *pattern = slice_skip(*pattern, 1);
    return byte;
}

static bool take_if(struct slice *pattern, char byte) {
    if (pattern->length == 0 || pattern->data[0] != byte) return false;
    take(pattern);
    return true;
}

/* A backslash at the very end stands for itself. */
static char take_literal(struct slice *pattern) {
    if (pattern->length > 1) take_if(pattern, '\\');
    return take(pattern);
}

/* Takes what follows a `[`. The end of the pattern closes it too, and anything may end a range, even `]`. */
static bool take_class(struct slice *pattern, char byte, bool ignore_case) {
    bool negated = take_if(pattern, '^'), listed = false;
    while (pattern->length > 0 && !take_if(pattern, ']')) {
        bool is_range = pattern->length >= 3 && pattern->data[0] != '\\' && pattern->data[1] == '-';
        char from = fold(take_literal(pattern), ignore_case), to = from;
        if (is_range) {
            take(pattern);
            to = fold(take(pattern), ignore_case);
        }
        listed |= byte >= MIN(from, to) && byte <= MAX(from, to);
    }
    return listed != negated;
}

/* Takes one element other than a star, and says whether it admits the byte. */
static bool take_element(struct slice *pattern, char byte, bool ignore_case) {
    if (take_if(pattern, '?')) return true;
    if (take_if(pattern, '[')) return take_class(pattern, byte, ignore_case);
    return fold(take_literal(pattern), ignore_case) == byte;
}

bool glob_match(struct slice pattern, struct slice text, bool ignore_case) {
    if (text.length == 0) return pattern.length == 0;

    /* After a mismatch, only the latest star need swallow another byte: it can do whatever an earlier one
     * could. */
    struct slice after_star = {0};
    size_t swallowed_to = 0;
    for (size_t at = 0; at < text.length;) {
        if (take_if(&pattern, '*')) {
            if (pattern.length == 0) return true;
            after_star = pattern;
            swallowed_to = at;
        } else if (pattern.length > 0 &&
                   take_element(&pattern, fold(text.data[at], ignore_case), ignore_case)) {
            at++;
        } else if (after_star.data) {
            pattern = after_star;
            at = ++swallowed_to;
        } else {
            return false;
        }
    }
    while (take_if(&pattern, '*')) continue;
    return pattern.length == 0;
}
