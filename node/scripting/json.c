/* Lua CJSON, held to the memory limit. It builds text in memory of its own, sizes that with ints, and leaks
 * it if Lua runs out meanwhile. So each call must first show that the most it could need is there. */
#include "node/scripting/guards.h"
#include "node/scripting/libraries.h"
#include "node/scripting/sandbox.h"

#include <lua-cjson.h>

/* It reserves six bytes for each byte of a string, which must still fit an int. */
#define JSON_MAX (256 * MIB)

enum {
    SCALAR_TEXT_MAX = 24,
    ESCAPE_EXTRA = 5, /* \u0000 */
    NULL_TEXT = 5,    /* null, */
    SPARE_BYTES = 64 * 1024,
    /* What Lua may allocate for one character of the text, with its tables just doubled. */
    BYTES_PER_TABLE = 112,
    BYTES_PER_ELEMENT = 32,
    BYTES_PER_FIELD = 96,
    BYTES_PER_QUOTE = 32,
};

static size_t measure_string(struct slice text) {
    size_t escapes = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        escapes += (size_t)((byte < ' ') | (byte == '"') | (byte == '\\') | (byte == '/') | (byte == 0x7f));
    }
    return text.length + ESCAPE_EXTRA * escapes + strlen("\"\",");
}

/* Whether an array with such gaps is written out in full, under the script's present settings. */
static bool fills_gaps(lua_State *lua, double count, double highest) {
    lua_getfield(lua, GUARDED_LIBRARY, "encode_sparse_array");
    lua_call(lua, 0, 3);
    double ratio = lua_tonumber(lua, -2), safe = lua_tonumber(lua, -1);
    lua_pop(lua, 3);
    return ratio == 0 || highest <= count * ratio || highest <= safe || count * ratio > INT32_MAX;
}

/* Adds an upper bound on the text of the value at `index`. */
/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it. */
static void measure(lua_State *lua, int index, int depth, size_t *bytes) {
    int type = lua_type(lua, index);
    *bytes += type == LUA_TSTRING ? measure_string(to_slice(lua, index)) : SCALAR_TEXT_MAX;
    sandbox_require_room(lua, *bytes);
    if (*bytes > JSON_MAX) luaL_error(lua, "Cannot serialise, the text could be over 256 MB");
    if (type != LUA_TTABLE) return;
    if (depth > NESTING_MAX) luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
    luaL_checkstack(lua, LUA_MINSTACK, "Cannot serialise");

    double count = 0, highest = 0;
    int key = lua_gettop(lua) + 1;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        double position = lua_type(lua, key) == LUA_TNUMBER ? lua_tonumber(lua, key) : 0;
        highest = MAX(highest, position);
        count++;
        measure(lua, key, depth + 1, bytes);
        measure(lua, key + 1, depth + 1, bytes);
    }
    if (highest > count && fills_gaps(lua, count, highest))
        *bytes += NULL_TEXT * (size_t)MIN(highest, JSON_MAX);
}

static int guard_encode(lua_State *lua) {
    size_t bytes = SPARE_BYTES;
    if (lua_gettop(lua) == 1) measure(lua, 1, 1, &bytes);
    sandbox_require_room(lua, bytes > JSON_MAX ? SIZE_MAX : bytes);
    return guard_proceed(lua);
}

static size_t measure_decoded(struct slice text) {
    size_t bytes = text.length;
    for (size_t i = 0; i < text.length; i++) {
        switch (text.data[i]) {
        case '[':
        case '{': bytes += BYTES_PER_TABLE; break;
        case ',': bytes += BYTES_PER_ELEMENT; break;
        case ':': bytes += BYTES_PER_FIELD; break;
        case '"': bytes += BYTES_PER_QUOTE; break;
        default: break;
        }
    }
    return bytes;
}

static int guard_decode(lua_State *lua) {
    struct slice text = to_slice(lua, 1);
    if (text.length > JSON_MAX) return luaL_error(lua, "Cannot parse, the text is over 256 MB");
    if (SPARE_BYTES + (BYTES_PER_TABLE + 1) * text.length > allowance_room(&sandbox_of(lua)->allowance))
        sandbox_require_room(lua, SPARE_BYTES + measure_decoded(text));
    return guard_proceed(lua);
}

/* A kept buffer would stay as large as the longest text ever, and uncounted. */
static int never_keep_buffer(lua_State *lua) {
    lua_settop(lua, 0);
    lua_pushboolean(lua, false);
    return guard_proceed(lua);
}

int json_open(lua_State *lua) {
    lua_pushcfunction(lua, luaopen_cjson);
    lua_call(lua, 0, 1);
    guard_function(lua, "encode", guard_encode);
    guard_function(lua, "decode", guard_decode);
    guard_function(lua, "encode_keep_buffer", never_keep_buffer);
    lua_getfield(lua, -1, "encode_keep_buffer");
    lua_call(lua, 0, 0);
    lua_pushnil(lua);
    lua_setfield(lua, -2, "new"); /* Its copies would have no guards. */
    return 1;
}
