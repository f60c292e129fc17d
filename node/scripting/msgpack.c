/* cmsgpack: MessagePack, less the binary and extension types, which Redis's library lacks too. */
#include "node/scripting/libraries.h"
#include "node/scripting/sandbox.h"

#include <float.h>
#include <math.h>

enum {
    PACKED_DEPTH_MAX = 16 /* Deeper tables are packed as nil, which is also what ends a cycle. */
};

/* Where a type has several widths, their tags follow one another, each twice as wide as the last. */
enum tag {
    TAG_SHORT_MAP = 0x80,
    TAG_SHORT_ARRAY = 0x90,
    TAG_SHORT_STRING = 0xa0,
    TAG_NIL = 0xc0,
    TAG_FALSE = 0xc2,
    TAG_TRUE = 0xc3,
    TAG_FLOAT = 0xca,
    TAG_DOUBLE = 0xcb,
    TAG_UINT8 = 0xcc,
    TAG_INT8 = 0xd0,
    TAG_INT64 = 0xd3,
    TAG_STRING8 = 0xd9,
    TAG_ARRAY16 = 0xdc,
    TAG_MAP16 = 0xde,
    TAG_SHORT_NEGATIVE = 0xe0,
};

union single {
    float number;
    uint32_t bits;
};

union twofold {
    double number;
    uint64_t bits;
};

/* Writes a tag, and then the low `width` bytes of `bits`. */
static void put(struct buffer *out, unsigned tag, uint64_t bits, size_t width) {
    char *at = buffer_reserve(out, 1 + width);
    at[0] = (char)tag;
    for (size_t i = width; i > 0; i--, bits >>= 8) at[i] = (char)bits;
    out->length += 1 + width;
}

/* Takes the first of the widths, from `width` up, that holds `magnitude`. */
static void put_narrowest(struct buffer *out, unsigned tag, size_t width, uint64_t bits, uint64_t magnitude) {
    for (; width < sizeof bits && magnitude >> 8 * width != 0; width *= 2) tag++;
    put(out, tag, bits, width);
}

static void pack_number(struct buffer *out, double number) {
    int64_t whole = truncated(number);
    uint64_t bits = (uint64_t)whole;
    if ((double)whole != number) {
        if (isinf(number) || (fabs(number) <= FLT_MAX && (float)number == number)) {
            put(out, TAG_FLOAT, (union single){(float)number}.bits, sizeof(float));
        } else {
            put(out, TAG_DOUBLE, (union twofold){number}.bits, sizeof(double));
        }
    } else if (whole >= (int8_t)TAG_SHORT_NEGATIVE && whole < TAG_SHORT_MAP) {
        put(out, (uint8_t)bits, 0, 0);
    } else if (whole > 0) {
        put_narrowest(out, TAG_UINT8, 1, bits, bits);
    } else {
        put_narrowest(out, TAG_INT8, 1, bits, ~bits << 1);
    }
}

static void pack_string(lua_State *lua, struct buffer *out, struct slice text) {
    sandbox_require_room(lua, out->length + text.length);
    if (text.length > UINT32_MAX) luaL_error(lua, "String too long for MessagePack.");
    if (text.length < TAG_NIL - TAG_SHORT_STRING) {
        put(out, TAG_SHORT_STRING + (unsigned)text.length, 0, 0);
    } else {
        put_narrowest(out, TAG_STRING8, 1, text.length, text.length);
    }
    buffer_append(out, text);
}

/* Counts the table's keys, and returns whether they are just 1 to that count. */
static bool is_array(lua_State *lua, int table, size_t *count) {
    bool all_are_positions = true;
    int64_t highest = 0;
    *count = 0;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        double key = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
        all_are_positions &= key >= 1 && (double)truncated(key) == key;
        highest = MAX(highest, truncated(key));
        ++*count;
    }
    return all_are_positions && (size_t)highest == *count;
}

/* NOLINTBEGIN(misc-no-recursion): PACKED_DEPTH_MAX and NESTING_MAX bound it. */
static void pack_value(lua_State *lua, struct buffer *out, int index, int depth);

static void pack_table(lua_State *lua, struct buffer *out, int table, int depth) {
    luaL_checkstack(lua, 4, "in MessagePack pack");
    sandbox_require_room(lua, out->length);
    size_t count;
    bool as_array = is_array(lua, table, &count);
    if (count < TAG_SHORT_ARRAY - TAG_SHORT_MAP) {
        put(out, (as_array ? TAG_SHORT_ARRAY : TAG_SHORT_MAP) + (unsigned)count, 0, 0);
    } else {
        put_narrowest(out, as_array ? TAG_ARRAY16 : TAG_MAP16, 2, count, count);
    }
    int next = lua_gettop(lua) + 1;
    if (as_array) {
        for (size_t i = 1; i <= count; i++, lua_pop(lua, 1)) {
            lua_rawgeti(lua, table, (int)i);
            pack_value(lua, out, next, depth + 1);
        }
        return;
    }
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        pack_value(lua, out, next, depth + 1);
        pack_value(lua, out, next + 1, depth + 1);
    }
}

static void pack_value(lua_State *lua, struct buffer *out, int index, int depth) {
    int type = lua_type(lua, index);
    switch (type == LUA_TTABLE && depth == PACKED_DEPTH_MAX ? LUA_TNIL : type) {
    case LUA_TBOOLEAN: put(out, lua_toboolean(lua, index) ? TAG_TRUE : TAG_FALSE, 0, 0); break;
    case LUA_TNUMBER: pack_number(out, lua_tonumber(lua, index)); break;
    case LUA_TSTRING: pack_string(lua, out, to_slice(lua, index)); break;
    case LUA_TTABLE: pack_table(lua, out, index, depth); break;
    default: put(out, TAG_NIL, 0, 0);
    }
}

static int pack(lua_State *lua) {
    int count = lua_gettop(lua);
    luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
    struct buffer *out = &sandbox_of(lua)->scratch;
    out->length = 0;
    for (int i = 1; i <= count; i++) pack_value(lua, out, i, 0);
    push_slice(lua, buffer_slice(out));
    return 1;
}

static struct slice take(lua_State *lua, struct slice *input, size_t length) {
    if (length > input->length) luaL_error(lua, "Missing bytes in input.");
    struct slice taken = {input->data, length};
    *input = slice_skip(*input, length);
    return taken;
}

static uint64_t take_bits(lua_State *lua, struct slice *input, size_t width) {
    struct slice bytes = take(lua, input, width);
    uint64_t bits = 0;
    for (size_t i = 0; i < width; i++) bits = bits << 8 | (uint8_t)bytes.data[i];
    return bits;
}

static double take_number(lua_State *lua, struct slice *input, unsigned tag) {
    if (tag == TAG_FLOAT)
        return (union single){.bits = (uint32_t)take_bits(lua, input, sizeof(float))}.number;
    if (tag == TAG_DOUBLE) return (union twofold){.bits = take_bits(lua, input, sizeof(double))}.number;
    if (tag < TAG_INT8) return (double)take_bits(lua, input, (size_t)1 << (tag - TAG_UINT8));
    size_t width = (size_t)1 << (tag - TAG_INT8);
    uint64_t sign = (uint64_t)1 << (8 * width - 1);
    return (double)(int64_t)((take_bits(lua, input, width) ^ sign) - sign);
}

static void unpack_value(lua_State *lua, struct slice *input, int depth);

static void unpack_table(lua_State *lua, struct slice *input, bool is_map, size_t count, int depth) {
    if (depth == NESTING_MAX) luaL_error(lua, "Too many nested tables in input.");
    int expected = (int)MIN(count, MIN(input->length, UINT16_MAX)); /* The count may be a lie. */
    lua_createtable(lua, is_map ? 0 : expected, 0);
    for (size_t i = 1; i <= count; i++) {
        if (is_map) {
            unpack_value(lua, input, depth + 1);
        } else {
            lua_pushnumber(lua, (double)i);
        }
        unpack_value(lua, input, depth + 1);
        lua_rawset(lua, -3);
    }
}

static void unpack_value(lua_State *lua, struct slice *input, int depth) {
    luaL_checkstack(lua, 3, "too many return values at once; use unpack_one or unpack_limit instead.");
    unsigned tag = (unsigned)take_bits(lua, input, 1);
    if (tag < TAG_SHORT_MAP || tag >= TAG_SHORT_NEGATIVE) {
        lua_pushinteger(lua, (int8_t)tag);
    } else if (tag < TAG_SHORT_STRING) {
        unpack_table(lua, input, tag < TAG_SHORT_ARRAY, tag & 0xf, depth);
    } else if (tag < TAG_NIL) {
        push_slice(lua, take(lua, input, tag - TAG_SHORT_STRING));
    } else if (tag == TAG_NIL) {
        lua_pushnil(lua);
    } else if (tag == TAG_FALSE || tag == TAG_TRUE) {
        lua_pushboolean(lua, tag == TAG_TRUE);
    } else if (tag >= TAG_FLOAT && tag <= TAG_INT64) {
        lua_pushnumber(lua, take_number(lua, input, tag));
    } else if (tag >= TAG_ARRAY16) {
        unpack_table(lua, input, tag >= TAG_MAP16, take_bits(lua, input, tag & 1 ? 4 : 2), depth);
    } else if (tag >= TAG_STRING8) {
        push_slice(lua, take(lua, input, take_bits(lua, input, (size_t)1 << (tag - TAG_STRING8))));
    } else {
        luaL_error(lua, "Bad data format in input.");
    }
}
/* NOLINTEND(misc-no-recursion) */

/* With a limit or an offset, the first result is the offset to go on from, or -1 at the end. */
static int unpack_some(lua_State *lua, int limit, int offset) {
    struct slice whole = check_slice(lua, 1);
    if (offset < 0 || limit < 0)
        return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.", offset, limit);
    if ((size_t)offset > whole.length)
        return luaL_error(lua, "Start offset %d greater than input length %d.", offset, (int)whole.length);
    bool takes_all = limit == 0 && offset == 0;
    struct slice rest = slice_skip(whole, (size_t)offset);
    lua_settop(lua, 1);
    int count = 0;
    for (; rest.length > 0 && (takes_all || count < limit); count++) unpack_value(lua, &rest, 0);
    if (takes_all) return count;
    lua_pushinteger(lua, rest.length > 0 ? rest.data - whole.data : -1);
    lua_replace(lua, 1);
    return 1 + count;
}

static int unpack(lua_State *lua) {
    return unpack_some(lua, 0, 0);
}

static int unpack_one(lua_State *lua) {
    return unpack_some(lua, 1, luaL_optint(lua, 2, 0));
}

static int unpack_limit(lua_State *lua) {
    int limit = luaL_checkint(lua, 2);
    return unpack_some(lua, limit, luaL_optint(lua, 3, 0));
}

int msgpack_open(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"pack", pack}, {"unpack", unpack}, {"unpack_one", unpack_one}, {"unpack_limit", unpack_limit}, {0}};
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    return 1;
}
