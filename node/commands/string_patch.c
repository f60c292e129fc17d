#include "node/commands/string_patch.h"

enum {
    STRIDE = 32
};

static size_t common_prefix(const char *a, const char *b, size_t most) {
    size_t length = 0;
    while (length + STRIDE <= most && memcmp(a + length, b + length, STRIDE) == 0) length += STRIDE;
    while (length < most && a[length] == b[length]) length++;
    return length;
}

static size_t without_common_suffix(const char *a, const char *b, size_t length) {
    while (length >= STRIDE && memcmp(a + length - STRIDE, b + length - STRIDE, STRIDE) == 0)
        length -= STRIDE;
    while (length > 0 && a[length - 1] == b[length - 1]) length--;
    return length;
}

void string_patch(const struct call *call, struct item *item, size_t offset, struct slice bytes,
                  enum change_cause *cause) {
    struct slice old = string_of(item);
    old = slice_skip(old, MIN(offset, old.length));
    size_t same = common_prefix(old.data, bytes.data, MIN(old.length, bytes.length));
    if (same == bytes.length) return;
    if (bytes.length <= old.length) bytes.length = without_common_suffix(old.data, bytes.data, bytes.length);
    keyspace_splice(call->keyspace, item, offset + same, slice_skip(bytes, same), *cause);
    *cause = CAUSE_NONE;
}
