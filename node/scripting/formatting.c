#include "node/scripting/formatting.h"

#include "keyspace/base/number.h"
#include "node/scripting/guards.h"
#include "node/scripting/sandbox.h"

enum {
    TEXT_MAX = 1024
};

/* NULL data if the stock function has to deal with it, which cuts a short string at a zero byte. */
static struct slice convert(lua_State *lua, int argument, char conversion, char digits[NUMBER_TEXT_MAX]) {
    int type = lua_type(lua, argument);
    if (conversion == 'd' && type == LUA_TNUMBER)
        return (struct slice){digits, number_format(digits, truncated(lua_tonumber(lua, argument)))};
    if (conversion != 's' || type != LUA_TSTRING) return (struct slice){0};
    struct slice text = to_slice(lua, argument);
    return text.length > TEXT_MAX || memchr(text.data, '\0', text.length) ? (struct slice){0} : text;
}

int formatting_format(lua_State *lua) {
    struct slice format = check_slice(lua, 1);
    char text[TEXT_MAX], digits[NUMBER_TEXT_MAX];
    size_t length = 0;
    int argument = 1;
    for (const char *at = format.data; at < format.data + format.length; at++) {
        struct slice part = {at, 1};
        if (*at == '%')
            part = convert(lua, ++argument, *++at, digits); /* A Lua string ends with a zero byte. */
        if (!part.data || part.length > sizeof text - length) return guard_proceed(lua);
        slice_copy(text + length, part);
        length += part.length;
    }
    lua_pushlstring(lua, text, length);
    return 1;
}
