#include "keyspace/base/secret.h"

static bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

const char *secret_trim(struct slice *text) {
    const struct slice mark = SLICE("\xef\xbb\xbf");
    if (text->length >= mark.length && memcmp(text->data, mark.data, mark.length) == 0)
        *text = slice_skip(*text, mark.length);
    while (text->length > 0 && ends_line(text->data[text->length - 1])) text->length--;
    if (text->length == 0) return "is empty";
    if (memchr(text->data, '\0', text->length))
        return "holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8";
    for (size_t i = 0; i < text->length; i++)
        if (ends_line(text->data[i])) return "has more than one line";
    return NULL;
}
