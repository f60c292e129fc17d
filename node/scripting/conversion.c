#include "node/scripting/conversion.h"

#include "node/resp/real.h"
#include "node/scripting/sandbox.h"

#include <assert.h>
#include <math.h>

enum {
    FORMAT_LENGTH = 3, /* Of a verbatim string, as in "txt:". */
    SLOTS_PER_LEVEL = 8,
};

static struct slice take_line(struct slice *bytes) {
    struct slice line = {bytes->data, 0};
    while (line.data[line.length] != '\r') line.length++;
    *bytes = slice_skip(*bytes, line.length + 2);
    return line;
}

static int64_t take_integer(struct slice *bytes) {
    int64_t value = 0;
    bool is_sound = number_parse(take_line(bytes), &value);
    assert(is_sound);
    return value;
}

static struct slice take_string(struct slice *bytes, int64_t length) {
    struct slice string = {bytes->data, (size_t)length};
    *bytes = slice_skip(*bytes, string.length + 2);
    return string;
}

/* Replaces the value on top of the stack with {field = value}. */
static void wrap(lua_State *lua, const char *field) {
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, field);
}

/* NOLINTBEGIN(misc-no-recursion): commands' replies are shallow, and NESTING_MAX bounds a script's. */
static void push_aggregate(lua_State *lua, struct slice *bytes, char type, int count) {
    luaL_checkstack(lua, SLOTS_PER_LEVEL, "reply too deep");
    bool is_array = type != '%' && type != '~';
    lua_createtable(lua, is_array ? count : 0, is_array ? 0 : count);
    for (int i = 1; i <= count; i++) {
        conversion_push(lua, bytes);
        if (type == '%') conversion_push(lua, bytes);
        if (type == '~') lua_pushboolean(lua, true);
        if (is_array) {
            lua_rawseti(lua, -2, i);
        } else {
            lua_rawset(lua, -3);
        }
    }
    if (!is_array) wrap(lua, type == '%' ? "map" : "set");
}

static void push_verbatim(lua_State *lua, struct slice text) {
    sandbox_push_tagged(lua, "format", (struct slice){text.data, FORMAT_LENGTH});
    push_slice(lua, slice_skip(text, FORMAT_LENGTH + 1));
    lua_setfield(lua, -2, "string");
    wrap(lua, "verbatim_string");
}

static void push_counted(lua_State *lua, struct slice *bytes, char type) {
    int64_t count = take_integer(bytes);
    if (count < 0) {
        lua_pushboolean(lua, false);
    } else if (type == '$') {
        push_slice(lua, take_string(bytes, count));
    } else if (type == '=') {
        push_verbatim(lua, take_string(bytes, count));
    } else {
        push_aggregate(lua, bytes, type, (int)count);
    }
}

void conversion_push(lua_State *lua, struct slice *bytes) {
    char type = bytes->data[0];
    *bytes = slice_skip(*bytes, 1);
    double number;
    switch (type) {
    case ':': lua_pushnumber(lua, (double)take_integer(bytes)); break;
    case '+': sandbox_push_tagged(lua, "ok", take_line(bytes)); break;
    case '-': sandbox_push_tagged(lua, "err", take_line(bytes)); break;
    case '(': sandbox_push_tagged(lua, "big_number", take_line(bytes)); break;
    case '#': lua_pushboolean(lua, take_line(bytes).data[0] == 't'); break;
    case '_':
        take_line(bytes);
        lua_pushnil(lua);
        break;
    case ',':
        lua_pushnumber(lua, real_parse(take_line(bytes), &number) ? number : NAN);
        wrap(lua, "double");
        break;
    default: push_counted(lua, bytes, type);
    }
}

struct writer {
    lua_State *lua;
    struct reply *reply;
    bool has_booleans;
    size_t start;
    int depth;
};

static void write_value(struct writer *writer);

/* Pushes that field of the table on top of the stack, if it has this type. No metamethod may run by now. */
static bool push_field(lua_State *lua, const char *name, int type) {
    lua_pushstring(lua, name);
    lua_rawget(lua, -2);
    if (lua_type(lua, -1) == type) return true;
    lua_pop(lua, 1);
    return false;
}

static void write_big_number(struct reply *reply, struct slice digits) {
    size_t start = reply->bytes.length;
    if (reply->resp3) {
        reply_status(reply, digits);
        if (!reply->overflowed) reply->bytes.data[start] = '(';
        return;
    }
    reply_bulk(reply, digits);
    if (reply->overflowed) return;
    char *copy = reply->bytes.data + reply->bytes.length - 2 - digits.length;
    for (size_t i = 0; i < digits.length; i++)
        if (copy[i] == '\r' || copy[i] == '\n') copy[i] = ' ';
}

/* Pops the {format, string} on top of the stack. Returns false, and writes nothing, if it is malformed. */
static bool write_verbatim(lua_State *lua, struct reply *reply) {
    struct slice parts[2] = {0}; /* The table keeps them alive. */
    for (size_t i = 0; i < COUNT_OF(parts) && push_field(lua, i ? "string" : "format", LUA_TSTRING); i++) {
        parts[i] = to_slice(lua, -1);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    struct slice format = parts[0], text = parts[1];
    if (!text.data) return false;
    reply_verbatim(reply, text);
    if (reply->resp3 && !reply->overflowed) {
        char *written = reply->bytes.data + reply->bytes.length - 2 - text.length - 1 - FORMAT_LENGTH;
        memcpy(memset(written, ' ', FORMAT_LENGTH), format.data, MIN(format.length, FORMAT_LENGTH));
    }
    return true;
}

static void write_keyed(struct writer *writer, bool is_map) {
    lua_State *lua = writer->lua;
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) count++;
    (is_map ? reply_map : reply_set)(writer->reply, count);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        write_value(writer);
        if (is_map) {
            write_value(writer);
        } else {
            lua_pop(lua, 1);
        }
    }
}

/* Returns false if the table has no field that gives it a type. */
static bool write_tagged(struct writer *writer) {
    lua_State *lua = writer->lua;
    struct reply *reply = writer->reply;
    if (push_field(lua, "err", LUA_TSTRING)) {
        reply_error(reply, to_slice(lua, -1));
    } else if (push_field(lua, "ok", LUA_TSTRING)) {
        reply_status(reply, to_slice(lua, -1));
    } else if (push_field(lua, "double", LUA_TNUMBER)) {
        reply_real(reply, lua_tonumber(lua, -1));
    } else if (push_field(lua, "big_number", LUA_TSTRING)) {
        write_big_number(reply, to_slice(lua, -1));
    } else if (push_field(lua, "verbatim_string", LUA_TTABLE) && write_verbatim(lua, reply)) {
        return true;
    } else if (push_field(lua, "map", LUA_TTABLE)) {
        write_keyed(writer, true);
    } else if (push_field(lua, "set", LUA_TTABLE)) {
        write_keyed(writer, false);
    } else {
        return false;
    }
    lua_pop(lua, 1);
    return true;
}

/* Up to the first nil. */
static void write_array(struct writer *writer) {
    lua_State *lua = writer->lua;
    size_t position = writer->reply->bytes.length;
    int count = 0;
    for (; lua_rawgeti(lua, -1, count + 1), !lua_isnil(lua, -1); count++) write_value(writer);
    lua_pop(lua, 1);
    reply_insert_header(writer->reply, position, reply_array, (size_t)count);
}

static void write_boolean(const struct writer *writer, bool value) {
    if (writer->has_booleans && writer->reply->resp3) {
        reply_raw(writer->reply, value ? SLICE("#t\r\n") : SLICE("#f\r\n"));
    } else if (writer->has_booleans || value) {
        reply_integer(writer->reply, value);
    } else {
        reply_null(writer->reply);
    }
}

static void write_value(struct writer *writer) {
    lua_State *lua = writer->lua;
    struct reply *reply = writer->reply;
    /* Tables that share their parts can stand for any amount of output. */
    sandbox_require_room(lua, reply->overflowed ? SIZE_MAX : reply->bytes.length - writer->start);
    switch (lua_type(lua, -1)) {
    case LUA_TSTRING: reply_bulk(reply, to_slice(lua, -1)); break;
    case LUA_TNUMBER: reply_integer(reply, truncated(lua_tonumber(lua, -1))); break;
    case LUA_TBOOLEAN: write_boolean(writer, lua_toboolean(lua, -1)); break;
    case LUA_TTABLE:
        if (++writer->depth > NESTING_MAX || !lua_checkstack(lua, SLOTS_PER_LEVEL))
            sandbox_fail(lua, "ERR reached lua stack limit");
        if (!write_tagged(writer)) write_array(writer);
        writer->depth--;
        break;
    default: reply_null(reply);
    }
    lua_pop(lua, 1);
}
/* NOLINTEND(misc-no-recursion) */

void conversion_write(lua_State *lua, struct reply *reply, bool has_booleans) {
    write_value(&(struct writer){lua, reply, has_booleans, reply->bytes.length});
}
