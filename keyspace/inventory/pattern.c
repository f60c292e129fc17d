#include "keyspace/inventory/pattern.h"

#include "keyspace/base/glob.h"
#include "keyspace/base/macros.h"

enum {
    NAME_READ_MAX = 256,
    WORD_LENGTH_MAX = 24,
    HEX_WORD_LENGTH_MAX = 7, /* "facade" is a word, and "fadebeca" an id. */
    UUID_LENGTH = 36,
};

enum kind {
    DIGIT = 1 << 0,
    HEX_LETTER = 1 << 1,
    OTHER_LETTER = 1 << 2,
    CAPITAL = 1 << 3,
    LETTER = HEX_LETTER | OTHER_LETTER,
    ALPHANUMERIC = LETTER | DIGIT,
    JOINER = 1 << 4, /* It may lie within an id: a UUID, a date, an address, base64. */
    WILDCARD = 1 << 5,
};

/* clang-format off */
static const uint8_t kinds[256] = {
    ['0' ... '9'] = DIGIT,
    ['a' ... 'f'] = HEX_LETTER,           ['g' ... 'z'] = OTHER_LETTER,
    ['A' ... 'F'] = HEX_LETTER | CAPITAL, ['G' ... 'Z'] = OTHER_LETTER | CAPITAL,
    ['-'] = JOINER, ['_'] = JOINER, ['.'] = JOINER, ['+'] = JOINER, ['='] = JOINER, ['@'] = JOINER,
    ['*'] = WILDCARD, ['['] = WILDCARD, ['\\'] = WILDCARD,
};
/* clang-format on */

static unsigned kind_of(char byte) {
    return kinds[(unsigned char)byte];
}

/* A run of letters and digits, and the separators before it. Either may be empty. */
struct token {
    struct slice separators, text;
    unsigned kinds;
    bool is_joined; /* By joiners alone. */
};

static ALWAYS_INLINE struct token take_token(struct slice *name) {
    struct token token = {.is_joined = true};
    size_t start = 0;
    for (; start < name->length && !(kind_of(name->data[start]) & ALPHANUMERIC); start++)
        token.is_joined &= kind_of(name->data[start]) == JOINER;
    size_t end = start;
    for (; end < name->length && kind_of(name->data[end]) & ALPHANUMERIC; end++)
        token.kinds |= kind_of(name->data[end]);
    token.separators = (struct slice){name->data, start};
    token.text = (struct slice){name->data + start, end - start};
    *name = slice_skip(*name, end);
    return token;
}

static bool is_id(const struct token *token) {
    return token->kinds & DIGIT ||
           token->text.length > (token->kinds & OTHER_LETTER ? WORD_LENGTH_MAX : HEX_WORD_LENGTH_MAX);
}

/* `user_123_cart` goes on with a word, but what follows `Ab3-` is more of the same id. */
static bool continues_id(const struct token *token, unsigned id_kinds) {
    bool is_plain_word = token->text.length >= 3 && (token->kinds | HEX_LETTER) == LETTER;
    return token->is_joined && !(id_kinds == DIGIT && is_plain_word);
}

/* The letters that name an id's kind: those of `shard7`, and at a name's start those of `session9f8e`. */
static struct slice label_of(const struct token *token, bool starts_name) {
    if (!(token->kinds & OTHER_LETTER)) return SLICE("");
    struct slice text = token->text, label = {text.data, 0};
    while (label.length < text.length && kind_of(text.data[label.length]) & LETTER) label.length++;
    size_t end = label.length;
    while (end < text.length && kind_of(text.data[end]) == DIGIT) end++;
    if (label.length > WORD_LENGTH_MAX || (end < text.length && !starts_name)) return SLICE("");
    while (end < text.length && label.length > 0 && kind_of(text.data[label.length - 1]) & HEX_LETTER)
        label.length--;
    return label;
}

static void add_star(struct pattern *pattern) {
    if (pattern->length == 0 || pattern->bytes[pattern->length - 1] != '*')
        pattern->bytes[pattern->length++] = '*';
}

/* Returns false, and adds nothing, unless there is room for a star after it. */
static ALWAYS_INLINE bool add_text(struct pattern *pattern, struct slice text) {
    if (pattern->length + text.length >= PATTERN_MAX) return false;
    char *end = pattern->bytes + pattern->length;
    for (size_t i = 0; i < text.length; i++)
        end[i] = (char)(kind_of(text.data[i]) == WILDCARD ? '?' : text.data[i]);
    pattern->length += (uint8_t)text.length;
    return true;
}

/* Returns whether the pattern covers all of the name. */
static bool add_tokens(struct pattern *pattern, struct slice name) {
    unsigned id_kinds = 0; /* Of the id that came last, if one did. */
    for (const char *start = name.data; name.length > 0;) {
        struct token token = take_token(&name);
        if (id_kinds && continues_id(&token, id_kinds)) {
            id_kinds |= token.kinds;
            continue;
        }
        /* Django's keys begin with a version, as in `:1:`. */
        bool is_version = token.text.data == start + 1 && *start == ':' && token.text.length == 1;
        id_kinds = is_id(&token) && !is_version ? token.kinds : 0;
        if (!add_text(pattern, token.separators) ||
            !add_text(pattern, id_kinds ? label_of(&token, token.text.data == start) : token.text))
            return false;
        if (id_kinds) add_star(pattern);
    }
    return true;
}

/* A star alone would match every other key too. */
static struct slice pattern_of_bare_id(struct slice name) {
    unsigned all = 0;
    for (size_t i = 0; i < name.length; i++) all |= kind_of(name.data[i]);
    const char *bytes = name.data;
    if (name.length == UUID_LENGTH && bytes[8] == '-' && bytes[13] == '-' && bytes[18] == '-')
        return SLICE("???????\?-???\?-???\?-*");
    if (all == DIGIT) return SLICE("[0-9]*");
    return all == (DIGIT | HEX_LETTER) && name.length >= 16
               ? SLICE("[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*")
               : SLICE("*");
}

void pattern_of_name(struct pattern *pattern, struct slice name) {
    struct slice start = {name.data, MIN(name.length, NAME_READ_MAX)};
    pattern->length = 0;
    if (!add_tokens(pattern, start) || start.length < name.length) add_star(pattern);
    if (pattern->length != 1 || pattern->bytes[0] != '*') return;
    struct slice shape = pattern_of_bare_id(start);
    slice_copy(pattern->bytes, shape);
    pattern->length = (uint8_t)shape.length;
}

bool pattern_covers(const struct pattern *wide, const struct pattern *narrow) {
    return slice_equal(pattern_text(wide), pattern_text(narrow)) ||
           glob_match(pattern_text(wide), pattern_text(narrow), false);
}

void pattern_widen(struct pattern *pattern, size_t length) {
    size_t end = pattern->bytes[0] == '[' ? 0 : MIN(length, PATTERN_MAX - 1), word = end; /* Nor a class. */
    while (word > 0 && kind_of(pattern->bytes[word - 1]) & ALPHANUMERIC) word--;
    pattern->length = (uint8_t)(word > 0 ? word : end);
    add_star(pattern);
}
