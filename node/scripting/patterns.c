#include "node/scripting/patterns.h"

#include "node/scripting/matcher.h"

enum {
    SUBJECT = 1,
    PATTERN,
    REPLACEMENT,
};

/* The first match from `at` on. Its data is NULL if there is none. */
static struct slice search(struct matcher *matcher, const char *at, const char *pattern, bool is_anchored) {
    for (const char *last = is_anchored ? at : matcher->end; at <= last; at++) {
        const char *end = matcher_try(matcher, at, pattern + is_anchored);
        if (end) return (struct slice){at, (size_t)(end - at)};
    }
    return (struct slice){0};
}

static int push_captures(const struct matcher *matcher, struct slice whole, int at_least) {
    int count = MAX(matcher->capture_count, at_least);
    luaL_checkstack(matcher->lua, count, "too many captures");
    for (int i = 0; i < count; i++) matcher_push_capture(matcher, i, whole);
    return count;
}

/* The first match for a call of find or match. */
static struct slice search_as_asked(lua_State *lua, struct matcher *matcher, bool may_be_plain) {
    struct slice subject = check_slice(lua, SUBJECT), pattern = check_slice(lua, PATTERN);
    lua_Integer position = luaL_optinteger(lua, 3, 1), length = (lua_Integer)subject.length;
    if (position < 0) position += length + 1;
    struct slice rest = slice_skip(subject, (size_t)MIN(MAX(position, 1) - 1, length));
    matcher_init(matcher, lua, subject);
    if (!may_be_plain || (!lua_toboolean(lua, 4) && strpbrk(pattern.data, "^$*+?.([%-")))
        return search(matcher, rest.data, pattern.data, pattern.data[0] == '^');
    matcher->capture_count = 0;
    return (struct slice){memmem(rest.data, rest.length, pattern.data, pattern.length), pattern.length};
}

static int push_nil(lua_State *lua) {
    lua_pushnil(lua);
    return 1;
}

int patterns_find(lua_State *lua) {
    struct matcher matcher;
    struct slice found = search_as_asked(lua, &matcher, true);
    if (!found.data) return push_nil(lua);
    lua_pushinteger(lua, found.data - matcher.start + 1);
    lua_pushinteger(lua, found.data + found.length - matcher.start);
    return 2 + push_captures(&matcher, found, 0);
}

int patterns_match(lua_State *lua) {
    struct matcher matcher;
    struct slice found = search_as_asked(lua, &matcher, false);
    return found.data ? push_captures(&matcher, found, 1) : push_nil(lua);
}

/* Its upvalues are the subject, the pattern, and how much of the subject is done. */
static int next_match(lua_State *lua) {
    struct slice subject = to_slice(lua, lua_upvalueindex(SUBJECT));
    size_t done = (size_t)lua_tointeger(lua, lua_upvalueindex(3));
    if (done > subject.length) return 0;
    struct matcher matcher;
    matcher_init(&matcher, lua, subject);
    struct slice found =
        search(&matcher, subject.data + done, lua_tostring(lua, lua_upvalueindex(PATTERN)), false);
    if (!found.data) return 0;
    lua_pushinteger(lua, found.data - subject.data + (lua_Integer)MAX(found.length, 1));
    lua_replace(lua, lua_upvalueindex(3));
    return push_captures(&matcher, found, 1);
}

int patterns_gmatch(lua_State *lua) {
    check_slice(lua, SUBJECT);
    check_slice(lua, PATTERN);
    lua_settop(lua, PATTERN);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_match, 3);
    return 1;
}

static void add_expansion(luaL_Buffer *result, struct matcher *matcher, struct slice found) {
    struct slice text = to_slice(matcher->lua, REPLACEMENT);
    matcher->work += text.length; /* It may well expand to nothing, so memory does not bound it. */
    for (size_t i = 0; i < text.length; i++) {
        bool is_escaped = text.data[i] == '%';
        char byte = text.data[i += is_escaped]; /* A Lua string ends with a zero byte. */
        if (!is_escaped || byte < '0' || byte > '9') {
            luaL_addchar(result, byte);
        } else if (byte == '0') {
            luaL_addlstring(result, found.data, found.length);
        } else {
            matcher_push_capture(matcher, byte - '1', found);
            luaL_addvalue(result);
        }
    }
}

/* What a function returns or a table holds for the match. */
static void add_answer(luaL_Buffer *result, const struct matcher *matcher, struct slice found) {
    lua_State *lua = matcher->lua;
    if (lua_istable(lua, REPLACEMENT)) {
        matcher_push_capture(matcher, 0, found);
        lua_gettable(lua, REPLACEMENT);
    } else {
        lua_pushvalue(lua, REPLACEMENT);
        lua_call(lua, push_captures(matcher, found, 1), 1);
    }
    if (lua_isstring(lua, -1)) {
        luaL_addvalue(result);
        return;
    }
    if (lua_toboolean(lua, -1)) luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    lua_pop(lua, 1);
    luaL_addlstring(result, found.data, found.length);
}

int patterns_gsub(lua_State *lua) {
    struct slice subject = check_slice(lua, SUBJECT);
    const char *pattern = check_slice(lua, PATTERN).data;
    int most = luaL_optint(lua, 4, (lua_Integer)subject.length + 1), count = 0;
    bool is_anchored = *pattern == '^', is_text = lua_isstring(lua, REPLACEMENT);
    luaL_argcheck(lua, is_text || lua_istable(lua, REPLACEMENT) || lua_isfunction(lua, REPLACEMENT),
                  REPLACEMENT, "string/function/table expected");
    if (is_anchored) most = MIN(most, 1);
    struct matcher matcher;
    matcher_init(&matcher, lua, subject);
    luaL_Buffer result;
    luaL_buffinit(lua, &result);
    const char *copied = subject.data;
    for (const char *at = copied; count < most && at <= matcher.end; count++) {
        struct slice found = search(&matcher, at, pattern, is_anchored);
        if (!found.data) break;
        luaL_addlstring(&result, copied, (size_t)(found.data - copied));
        if (is_text) {
            add_expansion(&result, &matcher, found);
        } else {
            add_answer(&result, &matcher, found);
        }
        copied = found.data + found.length;
        at = copied + (found.length == 0);
    }
    luaL_addlstring(&result, copied, (size_t)(matcher.end - copied));
    luaL_pushresult(&result);
    lua_pushinteger(lua, count);
    return 2;
}
