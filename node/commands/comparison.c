#include "node/commands/comparison.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

struct digest digest_of(struct slice value) {
    struct digest digest;
    snprintf(digest.text, sizeof digest.text, "%016" PRIx64, XXH3_64bits(value.data, value.length));
    return digest;
}

enum status comparison_test(struct call *call, enum option comparison, struct slice comparand,
                            const struct entry *entry, bool *holds) {
    bool equal = false;
    if (entry && comparison & (OPTION_IFDEQ | OPTION_IFDNE)) {
        if (comparand.length != DIGEST_LENGTH)
            return call_fail(call, "ERR must be exactly %d hexadecimal characters", DIGEST_LENGTH);
        struct digest digest = digest_of(entry_value(entry));
        equal = slice_is(comparand, digest.text);
    } else if (entry) {
        equal = slice_equal(comparand, entry_value(entry));
    }
    *holds = comparison & (OPTION_IFEQ | OPTION_IFDEQ) ? equal : !equal;
    return STATUS_OK;
}
