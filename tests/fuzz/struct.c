/* The input is a format, a line break, and data. struct survives any of them, and its three functions agree
 * on how many bytes a format takes. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/node/scripting/evaluate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char source[] = "local format, bytes = (...):match('^([^\\n]*)\\n?(.*)') "
                                 "pcall(struct.unpack, format, bytes, #format) "
                                 "local is_fixed, size = pcall(struct.size, format) "
                                 "local results = {pcall(struct.unpack, format, bytes)} "
                                 "if not results[1] then return end "
                                 "local is_packed, packed = pcall(struct.pack, format, unpack(results, 2)) "
                                 "assert(not is_fixed or results[#results] == size + 1) "
                                 "assert(not is_fixed or is_packed and #packed == size)";
    struct buffer problem = {.memory = &(struct memory){0}};
    int status = evaluate(source, (struct slice){(const char *)data, size}, &problem);
    assert(status == 0);
    return 0;
}
