/* cmsgpack.unpack survives any bytes, and what it reads is packed into bytes that it reads again. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/node/scripting/evaluate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char source[] =
        LUA_HELPERS "local input = ... "
                    "pcall(cmsgpack.unpack_limit, input, 2, 1) "
                    "local is_sound, value = pcall(cmsgpack.unpack, input) "
                    "if not is_sound then return end "
                    "local is_whole, again = pcall(cmsgpack.unpack, cmsgpack.pack(value)) "
                    /* A key that lies too deep is packed as nil. */
                    "assert(is_whole or again == 'table index is nil', again) "
                    "assert(type(value) == 'table' or same(value, again))";
    struct buffer problem = {.memory = &(struct memory){0}};
    int status = evaluate(source, (struct slice){(const char *)data, size}, &problem);
    assert(status == 0);
    return 0;
}
