/* struct: packs numbers and strings as C would lay them out. A format is a run of these:
 *   > <     big or little endian         ![n]   align to at most n bytes        x   a zero byte
 *   b B     8 bits, signed or not        h H    16 bits                         l L T   64 bits
 *   i[n] I[n]  n bytes, or 4             f d    float, double                   s   a string, ended by a zero
 *   c[n]    n characters, or 1. c0 packs the whole string, and unpacks as many as the value before says. */
#include "node/scripting/libraries.h"
#include "node/scripting/sandbox.h"

#include <ctype.h>
#include <limits.h>

enum {
    INTEGER_BYTES_MAX = 32,
    WIDEST_ALIGNMENT = 8,
};

struct format {
    const char *rest;
    bool is_big_endian;
    size_t alignment;
};

struct field {
    char letter;
    size_t size; /* 0 if it depends on the value. */
    size_t padding;
};

union bits {
    uint64_t wide;
    uint32_t narrow;
    double as_double;
    float as_float;
};

static struct format check_format(lua_State *lua) {
    return (struct format){luaL_checkstring(lua, 1), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, 1};
}

static size_t take_count(lua_State *lua, struct format *format, size_t usual) {
    if (!isdigit((unsigned char)*format->rest)) return usual;
    size_t count = 0;
    while (isdigit((unsigned char)*format->rest)) {
        count = 10 * count + (size_t)(*format->rest++ - '0');
        if (count > INT_MAX) luaL_error(lua, "integral size overflow");
    }
    return count;
}

static size_t take_size(lua_State *lua, struct format *format, char letter) {
    if (strchr("bBx", letter)) return 1;
    if (strchr("hH", letter)) return 2;
    if (strchr("lLTd", letter)) return 8;
    if (letter == 'f') return 4;
    if (letter == 's') return 0;
    if (letter == 'c') return take_count(lua, format, 1);
    if (letter != 'i' && letter != 'I')
        luaL_argerror(lua, 1, lua_pushfstring(lua, "invalid format option '%c'", letter));
    size_t size = take_count(lua, format, 4);
    if (size > INTEGER_BYTES_MAX)
        luaL_error(lua, "integral size %d is larger than limit of %d", (int)size, INTEGER_BYTES_MAX);
    return size;
}

/* Reads on to the next field, which is to follow `offset` bytes. Returns false at the end. */
static bool next_field(lua_State *lua, struct format *format, size_t offset, struct field *field) {
    while (*format->rest) {
        char letter = *format->rest++;
        if (letter == '<' || letter == '>') {
            format->is_big_endian = letter == '>';
        } else if (letter == '!') {
            format->alignment = take_count(lua, format, WIDEST_ALIGNMENT);
            if (__builtin_popcountl(format->alignment) != 1)
                luaL_error(lua, "alignment %d is not a power of 2", (int)format->alignment);
        } else if (letter != ' ') {
            size_t size = take_size(lua, format, letter);
            size_t unit = letter == 'c' || size == 0 ? 1 : MIN(size, format->alignment);
            *field = (struct field){letter, size, (unit - (offset & (unit - 1))) & (unit - 1)};
            return true;
        }
    }
    return false;
}

/* Where the byte of this significance lies in the field. */
static size_t place_of(const struct format *format, struct field field, size_t significance) {
    return format->is_big_endian ? field.size - 1 - significance : significance;
}

static uint64_t bits_of(struct field field, double number) {
    if (field.letter == 'd') return (union bits){.as_double = number}.wide;
    if (field.letter == 'f') return (union bits){.as_float = (float)number}.narrow;
    return number >= 0 && number < 0x1p64 ? (uint64_t)number : (uint64_t)truncated(number);
}

static double number_of(struct field field, uint64_t bits) {
    if (field.letter == 'd') return (union bits){.wide = bits}.as_double;
    if (field.letter == 'f') return (union bits){.narrow = (uint32_t)bits}.as_float;
    if (isupper(field.letter) || field.size == 0) return (double)bits;
    uint64_t sign = (uint64_t)1 << (8 * MIN(field.size, sizeof bits) - 1);
    return (double)(int64_t)((bits ^ sign) - sign);
}

static char *append_zeros(struct buffer *out, size_t count) {
    char *zeros = memset(buffer_reserve(out, count), 0, count);
    out->length += count;
    return zeros;
}

static int pack(lua_State *lua) {
    struct format format = check_format(lua);
    struct buffer *out = &sandbox_of(lua)->scratch;
    out->length = 0;
    int argument = 2;
    for (struct field field; next_field(lua, &format, out->length, &field);) {
        append_zeros(out, field.padding + (field.letter == 'x'));
        if (field.letter == 'c' || field.letter == 's') {
            struct slice text = check_slice(lua, argument);
            luaL_argcheck(lua, text.length >= field.size, argument, "string too short");
            if (field.size > 0) text.length = field.size;
            sandbox_require_room(lua, out->length + text.length);
            buffer_append(out, text);
            append_zeros(out, field.letter == 's');
        } else if (field.letter != 'x') {
            uint64_t bits = bits_of(field, luaL_checknumber(lua, argument));
            char *bytes = append_zeros(out, field.size);
            for (size_t i = 0; i < field.size; i++, bits >>= 8)
                bytes[place_of(&format, field, i)] = (char)bits;
        }
        argument += field.letter != 'x';
    }
    push_slice(lua, buffer_slice(out));
    return 1;
}

/* Pushes the field, which starts `rest`, and returns how many bytes it took. */
static size_t unpack_field(lua_State *lua, const struct format *format, struct field field,
                           struct slice rest) {
    if (field.letter == 's') {
        size_t length = strnlen(rest.data, rest.length);
        if (length == rest.length) luaL_error(lua, "unfinished string in data");
        lua_pushlstring(lua, rest.data, length);
        return length + 1;
    }
    if (field.letter == 'c') {
        lua_pushlstring(lua, rest.data, field.size);
    } else if (field.letter != 'x') {
        uint64_t bits = 0;
        for (size_t i = field.size; i-- > 0;)
            bits = bits << 8 | (uint8_t)rest.data[place_of(format, field, i)];
        lua_pushnumber(lua, number_of(field, bits));
    }
    return field.size;
}

/* The last result is the position to go on from. */
static int unpack(lua_State *lua) {
    struct format format = check_format(lua);
    struct slice data = check_slice(lua, 2);
    lua_Integer start = luaL_optinteger(lua, 3, 1);
    luaL_argcheck(lua, start >= 1, 3, "offset must be 1 or greater");
    size_t offset = (size_t)start - 1;
    int base = lua_gettop(lua);
    for (struct field field; next_field(lua, &format, offset, &field);) {
        if (field.letter == 'c' && field.size == 0) {
            if (lua_gettop(lua) == base || !lua_isnumber(lua, -1))
                return luaL_error(lua, "format 'c0' needs a previous size");
            field.size = (size_t)truncated(lua_tonumber(lua, -1));
            lua_pop(lua, 1);
        }
        offset += field.padding;
        luaL_argcheck(lua, offset <= data.length && field.size <= data.length - offset, 2,
                      "data string too short");
        luaL_checkstack(lua, 2, "too many results");
        offset += unpack_field(lua, &format, field, slice_skip(data, offset));
    }
    lua_pushinteger(lua, (lua_Integer)offset + 1);
    return lua_gettop(lua) - base;
}

static int measure(lua_State *lua) {
    struct format format = check_format(lua);
    size_t total = 0;
    for (struct field field; next_field(lua, &format, total, &field); total += field.padding + field.size) {
        luaL_argcheck(lua, field.letter != 's', 1, "option 's' has no fixed size");
        luaL_argcheck(lua, field.letter != 'c' || field.size > 0, 1, "option 'c0' has no fixed size");
    }
    lua_pushnumber(lua, (double)total);
    return 1;
}

int struct_open(lua_State *lua) {
    static const luaL_Reg functions[] = {{"pack", pack}, {"unpack", unpack}, {"size", measure}, {0}};
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    return 1;
}
