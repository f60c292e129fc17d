#include "keyspace/base/pack.h"

bool pack_check(struct slice pack, size_t longest, size_t *count) {
    for (*count = 0; pack.length > 0; ++*count) {
        size_t length = 0, used = 0;
        for (unsigned byte = PACK_MORE; byte >= PACK_MORE; used++) {
            if (used == MIN(pack.length, PACK_LENGTH_MAX)) return false;
            byte = (unsigned char)pack.data[used];
            length |= (size_t)(byte % PACK_MORE) << 7 * used;
        }
        if (length > longest || used + length > pack.length || used + length != pack_size(length))
            return false;
        pack = slice_skip(pack, used + length);
    }
    return true;
}
