#include "node/scripting/shebang.h"

#include "node/resp/words.h"

static bool take_prefix(struct slice *text, struct slice prefix) {
    if (!slice_has_prefix(*text, prefix)) return false;
    *text = slice_skip(*text, prefix.length);
    return true;
}

static enum status add_flag(struct call *call, struct slice name, unsigned *flags) {
    static const struct {
        const char *name;
        unsigned flag;
    } known[] = {{"no-writes", SCRIPT_NO_WRITES},
                 {"allow-oom", SCRIPT_ALLOW_OOM},
                 {"no-cluster", SCRIPT_NO_CLUSTER},
                 {"allow-stale"},
                 {"allow-cross-slot-keys"}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!slice_equal(name, slice_of(known[i].name))) continue;
        *flags |= known[i].flag;
        return STATUS_OK;
    }
    return call_fail(call, "ERR Unexpected flag in script shebang: %.*s", QUOTED(name));
}

static enum status read_option(struct call *call, struct slice option, unsigned *flags) {
    if (!take_prefix(&option, SLICE("flags=")))
        return call_fail(call, "ERR Unknown lua shebang option: %.*s", QUOTED(option));
    if (option.length == 0) return STATUS_OK;
    do {
        const char *comma = memchr(option.data, ',', option.length);
        struct slice name = {option.data, comma ? (size_t)(comma - option.data) : option.length};
        TRY(add_flag(call, name, flags));
        option = slice_skip(option, name.length);
    } while (take_prefix(&option, SLICE(",")));
    return STATUS_OK;
}

enum status shebang_take(struct call *call, struct slice *text, unsigned *flags) {
    *flags = 0;
    if (!slice_has_prefix(*text, SLICE("#!"))) return STATUS_OK;
    const char *end = memchr(text->data, '\n', text->length);
    if (!end) return call_fail(call, "ERR Invalid script shebang");
    struct slice line = {text->data, (size_t)(end - text->data)}, word;
    *text = slice_skip(*text, line.length);
    *flags = SCRIPT_DECLARED;

    char *space = buffer_reserve(call->words, line.length);
    enum word_result result = words_next(&line, space, &word);
    if (result == WORD_FOUND && !slice_equal(word, SLICE("#!lua")))
        return call_fail(call, "ERR Unexpected engine in script shebang: %.*s", QUOTED(word));
    while (result == WORD_FOUND && (result = words_next(&line, space, &word)) == WORD_FOUND)
        TRY(read_option(call, word, flags));
    return result == WORD_END ? STATUS_OK : call_fail(call, "ERR Invalid engine in script shebang");
}
