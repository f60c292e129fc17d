#include "node/scripting/matcher.h"

#include <ctype.h>

enum {
    DEPTH_MAX = 5000,
    WORK_UNATTENDED = 100000, /* Bytes looked at. */
};

/* The part of a pattern that stands for one byte: a literal, a dot, a class such as %d, or a set. */
struct atom {
    const char *first, *end;
};

void matcher_init(struct matcher *matcher, lua_State *lua, struct slice subject) {
    matcher->lua = lua;
    matcher->start = subject.data;
    matcher->end = subject.data + subject.length;
    matcher->work = 0;
}

static inline void spend(struct matcher *matcher, size_t work) {
    matcher->work += work;
    if (LIKELY(matcher->work < WORK_UNATTENDED)) return;
    matcher->work = 0;
    sandbox_attend(matcher->lua);
}

static struct atom read_set(const struct matcher *matcher, const char *first) {
    const char *members = first + 1 + (first[1] == '^'), *at = members;
    for (; *at != ']' || at == members; at += at[0] == '%' && at[1] ? 2 : 1)
        if (!*at) luaL_error(matcher->lua, "malformed pattern (missing ']')");
    return (struct atom){first, at + 1};
}

static inline struct atom read_atom(const struct matcher *matcher, const char *first) {
    if (*first == '[') return read_set(matcher, first);
    if (*first == '%' && !first[1]) luaL_error(matcher->lua, "malformed pattern (ends with '%%')");
    return (struct atom){first, first + (*first == '%' ? 2 : 1)};
}

/* `name` follows a percent sign. */
static bool class_has(unsigned char name, unsigned char byte) {
    bool is_negated = name >= 'A' && name <= 'Z';
    switch (is_negated ? name - 'A' + 'a' : name) {
    case 'a': return !isalpha(byte) == is_negated;
    case 'c': return !iscntrl(byte) == is_negated;
    case 'd': return !isdigit(byte) == is_negated;
    case 'l': return !islower(byte) == is_negated;
    case 'p': return !ispunct(byte) == is_negated;
    case 's': return !isspace(byte) == is_negated;
    case 'u': return !isupper(byte) == is_negated;
    case 'w': return !isalnum(byte) == is_negated;
    case 'x': return !isxdigit(byte) == is_negated;
    case 'z': return (byte != 0) == is_negated;
    default: return name == byte;
    }
}

static bool set_has(struct atom set, unsigned char byte) {
    bool is_negated = set.first[1] == '^', is_listed = false;
    const unsigned char *at = (const void *)(set.first + 1 + is_negated), *end = (const void *)(set.end - 1);
    while (at < end && !is_listed) {
        size_t length = at[0] == '%' ? 2 : at[1] == '-' && at + 2 < end ? 3 : 1;
        is_listed = length == 2 ? class_has(at[1], byte) : at[0] <= byte && byte <= at[length - 1];
        at += length;
    }
    return is_listed != is_negated;
}

static inline bool fits(struct matcher *matcher, struct atom atom, const char *at) {
    spend(matcher, (size_t)(atom.end - atom.first));
    if (at == matcher->end) return false;
    switch (*atom.first) {
    case '.': return true;
    case '%': return class_has((unsigned char)atom.first[1], (unsigned char)*at);
    case '[': return set_has(atom, (unsigned char)*at);
    default: return *atom.first == *at;
    }
}

/* Each of these three matches one item that needs no backtracking, and takes it off the pattern. */

static const char *pass_balanced(struct matcher *matcher, const char *at, const char **pattern) {
    const char *pair = *pattern + strlen("%b");
    if (!pair[0] || !pair[1]) luaL_error(matcher->lua, "unbalanced pattern");
    *pattern = pair + 2;
    if (at == matcher->end || *at != pair[0]) return NULL;
    for (size_t open = 1; ++at < matcher->end; open += *at != pair[1] && *at == pair[0]) {
        spend(matcher, 1);
        if (*at == pair[1] && --open == 0) return at + 1;
    }
    return NULL;
}

static const char *pass_frontier(struct matcher *matcher, const char *at, const char **pattern) {
    const char *first = *pattern + strlen("%f");
    if (*first != '[') luaL_error(matcher->lua, "missing '[' after '%%f' in pattern");
    struct atom set = read_set(matcher, first);
    spend(matcher, (size_t)(set.end - set.first));
    *pattern = set.end;
    unsigned char before = at == matcher->start ? 0 : (unsigned char)at[-1];
    return !set_has(set, before) && set_has(set, at == matcher->end ? 0 : (unsigned char)*at) ? at : NULL;
}

static const char *pass_reference(struct matcher *matcher, const char *at, const char **pattern) {
    int index = (*pattern)[1] - '1';
    *pattern += strlen("%1");
    if (index < 0 || index >= matcher->capture_count || matcher->captures[index].kind == CAPTURE_OPEN) {
        luaL_error(matcher->lua, "invalid capture index");
        return NULL;
    }
    struct slice text = matcher->captures[index].text;
    if (matcher->captures[index].kind == CAPTURE_POSITION || text.length > (size_t)(matcher->end - at))
        return NULL;
    spend(matcher, text.length + 1);
    return memcmp(at, text.data, text.length) == 0 ? at + text.length : NULL;
}

/* NOLINTBEGIN(misc-no-recursion): DEPTH_MAX bounds it. */
static const char *match(struct matcher *matcher, const char *at, const char *pattern);

static const char *open_capture(struct matcher *matcher, const char *at, const char *rest) {
    if (matcher->capture_count == CAPTURES_MAX) {
        luaL_error(matcher->lua, "too many captures");
        return NULL;
    }
    bool is_position = *rest == ')';
    matcher->captures[matcher->capture_count++] =
        (struct capture){is_position ? CAPTURE_POSITION : CAPTURE_OPEN, {at}};
    const char *end = match(matcher, at, rest + is_position);
    if (!end) matcher->capture_count--;
    return end;
}

static const char *close_capture(struct matcher *matcher, const char *at, const char *rest) {
    for (int index = matcher->capture_count - 1; index >= 0; index--) {
        struct capture *capture = &matcher->captures[index];
        if (capture->kind != CAPTURE_OPEN) continue;
        capture->kind = CAPTURE_TEXT;
        capture->text.length = (size_t)(at - capture->text.data);
        const char *end = match(matcher, at, rest);
        if (!end) capture->kind = CAPTURE_OPEN;
        return end;
    }
    luaL_error(matcher->lua, "invalid pattern capture");
    return NULL;
}

/* The atom is followed by ?, * or +. */
static const char *repeat_most(struct matcher *matcher, const char *at, struct atom atom) {
    size_t least = *atom.end == '+', most = *atom.end == '?' ? 1 : SIZE_MAX, count = 0;
    while (count < most && fits(matcher, atom, at + count)) count++;
    const char *end = NULL;
    for (count++; !end && count > least;) end = match(matcher, at + --count, atom.end + 1);
    return end;
}

static const char *repeat_least(struct matcher *matcher, const char *at, struct atom atom) {
    const char *end;
    while (!(end = match(matcher, at, atom.end + 1)) && fits(matcher, atom, at)) at++;
    return end;
}

static inline const char *match_items(struct matcher *matcher, const char *at, const char *pattern) {
    while (at && *pattern) {
        if (*pattern == '(') return open_capture(matcher, at, pattern + 1);
        if (*pattern == ')') return close_capture(matcher, at, pattern + 1);
        if (*pattern == '$' && !pattern[1]) return at == matcher->end ? at : NULL;
        int escaped = *pattern == '%' ? pattern[1] : 0;
        if (escaped == 'b') {
            at = pass_balanced(matcher, at, &pattern);
        } else if (escaped == 'f') {
            at = pass_frontier(matcher, at, &pattern);
        } else if (escaped >= '0' && escaped <= '9') {
            at = pass_reference(matcher, at, &pattern);
        } else {
            struct atom atom = read_atom(matcher, pattern);
            if (*atom.end == '-') return repeat_least(matcher, at, atom);
            if (*atom.end == '?' || *atom.end == '*' || *atom.end == '+')
                return repeat_most(matcher, at, atom);
            at = fits(matcher, atom, at) ? at + 1 : NULL;
            pattern = atom.end;
        }
    }
    return at;
}

static const char *match(struct matcher *matcher, const char *at, const char *pattern) {
    if (++matcher->depth > DEPTH_MAX) luaL_error(matcher->lua, "pattern too complex");
    spend(matcher, 1);
    const char *end = match_items(matcher, at, pattern);
    matcher->depth--;
    return end;
}
/* NOLINTEND(misc-no-recursion) */

const char *matcher_try(struct matcher *matcher, const char *at, const char *pattern) {
    matcher->depth = matcher->capture_count = 0;
    return match(matcher, at, pattern);
}

void matcher_push_capture(const struct matcher *matcher, int index, struct slice whole) {
    if (index == 0 && matcher->capture_count == 0) {
        push_slice(matcher->lua, whole);
    } else if (index >= matcher->capture_count) {
        luaL_error(matcher->lua, "invalid capture index");
    } else if (matcher->captures[index].kind == CAPTURE_OPEN) {
        luaL_error(matcher->lua, "unfinished capture");
    } else if (matcher->captures[index].kind == CAPTURE_POSITION) {
        lua_pushinteger(matcher->lua, matcher->captures[index].text.data - matcher->start + 1);
    } else {
        push_slice(matcher->lua, matcher->captures[index].text);
    }
}
