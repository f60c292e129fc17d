#include "scanner.h"

static bool starts_good_reply(char byte) {
    return byte == '$' || byte == '+' || byte == ':' || byte == '*';
}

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
    if (scanner->type == '$' && !scanner->negative) {
        scanner->to_skip = scanner->number + strlen("\r\n");
    } else {
        if (scanner->type == '$') scanner->misses++;
        if (scanner->type == '*' && !scanner->negative) scanner->awaited += scanner->number;
        scanner->awaited--;
    }
    scanner->type = 0;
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
        if (!scanner->type) {
            if (scanner->awaited == 0 || !starts_good_reply(input->data[0])) return false;
            scanner->type = input->data[0];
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
