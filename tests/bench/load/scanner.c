#include "scanner.h"

enum form {
    FORM_NONE, /* An error, or no reply at all. */
    FORM_LINE,
    FORM_NULL,
    FORM_STRING,
    FORM_ARRAY,
    FORM_MAP,
    FORM_PUSH,
};

static const uint8_t forms[UINT8_MAX + 1] = {
    ['+'] = FORM_LINE,  [':'] = FORM_LINE,  [','] = FORM_LINE,   ['#'] = FORM_LINE,
    ['('] = FORM_LINE,  ['_'] = FORM_NULL,  ['$'] = FORM_STRING, ['='] = FORM_STRING,
    ['*'] = FORM_ARRAY, ['~'] = FORM_ARRAY, ['%'] = FORM_MAP,    ['>'] = FORM_PUSH,
};

/* Reads up to the end of a line, and returns whether it got there. */
static bool read_line(struct scanner *scanner, struct slice *input) {
    while (input->length > 0) {
        char byte = input->data[0];
        *input = slice_skip(*input, 1);
        if (byte == '\n') return true;
        if (byte == '-') scanner->negative = true;
        if (byte >= '0') scanner->number = scanner->number * 10 + (size_t)(byte - '0');
    }
    return false;
}

static void end_line(struct scanner *scanner) {
    enum form form = scanner->form;
    if (LIKELY(form == FORM_STRING && !scanner->negative)) {
        scanner->to_skip = scanner->number + strlen("\r\n");
    } else {
        if (form == FORM_STRING || form == FORM_NULL) scanner->misses++;
        if (form >= FORM_ARRAY && !scanner->negative)
            scanner->awaited += scanner->number << (form == FORM_MAP);
        scanner->awaited--;
    }
    scanner->form = FORM_NONE;
    scanner->negative = false;
    scanner->number = 0;
}

static bool scan(struct scanner *scanner, struct slice *input) {
    while (input->length > 0) {
        if (scanner->to_skip > 0) {
            size_t count = MIN(scanner->to_skip, input->length);
            *input = slice_skip(*input, count);
            scanner->to_skip -= count;
            if (scanner->to_skip == 0) scanner->awaited--;
            continue;
        }
        if (scanner->form == FORM_NONE) {
            scanner->form = forms[(uint8_t)input->data[0]];
            scanner->awaited += scanner->form == FORM_PUSH;
            if (scanner->awaited == 0 || scanner->form == FORM_NONE) return false;
            *input = slice_skip(*input, 1);
        }
        if (read_line(scanner, input)) end_line(scanner);
    }
    return true;
}

bool scanner_feed(struct scanner *scanner, struct slice *input) {
    /* Copies can live in registers: the originals might alias the bytes that are being read. */
    struct scanner state = *scanner;
    struct slice rest = *input;
    bool good = scan(&state, &rest);
    *scanner = state;
    *input = rest;
    return good;
}
