#include "node/acl/user.h"

#include "node/config/lines.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

static struct selector *add_selector(struct user *user, struct selector selector) {
    size_t size = user->selector_count * sizeof selector;
    user->selectors = memory_resize(user->name.memory, user->selectors, size, size + sizeof selector);
    user->selectors[user->selector_count] = selector;
    return &user->selectors[user->selector_count++];
}

static void keep_first_selector(struct user *user) {
    for (size_t i = 1; i < user->selector_count; i++) selector_release(&user->selectors[i]);
    user->selectors = memory_resize(user->name.memory, user->selectors,
                                    user->selector_count * sizeof *user->selectors, sizeof *user->selectors);
    user->selector_count = 1;
}

struct user user_make(const struct rule_context *context, struct slice name) {
    struct user user = {.name.memory = context->memory, .passwords.memory = context->memory};
    buffer_append(&user.name, name);
    add_selector(&user, selector_make(context));
    return user;
}

struct user user_copy(const struct user *user) {
    struct user copy = *user;
    copy.name = copy.passwords = (struct buffer){.memory = user->name.memory};
    copy.selectors = NULL;
    copy.selector_count = 0;
    buffer_append(&copy.name, buffer_slice(&user->name));
    buffer_append(&copy.passwords, buffer_slice(&user->passwords));
    for (size_t i = 0; i < user->selector_count; i++) add_selector(&copy, selector_copy(&user->selectors[i]));
    return copy;
}

void user_release(struct user *user) {
    for (size_t i = 0; i < user->selector_count; i++) selector_release(&user->selectors[i]);
    memory_free(user->name.memory, user->selectors, user->selector_count * sizeof *user->selectors);
    buffer_release(&user->name);
    buffer_release(&user->passwords);
}

const char *user_check_name(struct slice name) {
    if (name.length == 0) return "Usernames can't be empty";
    return rule_is_one_word(name) ? NULL : "Usernames can't contain spaces or null characters";
}

struct hash {
    unsigned char bytes[PASSWORD_HASH_BYTES];
};

static struct hash hash_of(struct slice password) {
    struct hash hash;
    memory_or_abort(SHA256((const unsigned char *)password.data, password.length, hash.bytes));
    return hash;
}

static bool parse_hash(struct slice text, struct hash *hash) {
    static const char digits[] = "0123456789abcdef";
    *hash = (struct hash){0};
    if (text.length != 2 * sizeof hash->bytes) return false;
    for (size_t i = 0; i < text.length; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit) return false;
        hash->bytes[i / 2] = (unsigned char)(hash->bytes[i / 2] << 4 | (digit - digits));
    }
    return true;
}

/* Returns its place in `passwords`, or their length. It always reads them all. */
static size_t find_hash(const struct user *user, struct hash hash) {
    size_t found = user->passwords.length;
    for (size_t at = 0; at < user->passwords.length; at += sizeof hash)
        if (CRYPTO_memcmp(user->passwords.data + at, &hash, sizeof hash) == 0) found = at;
    return found;
}

bool user_has_password(const struct user *user, struct slice guess) {
    return find_hash(user, hash_of(guess)) < user->passwords.length;
}

void user_set_password(struct user *user, struct slice password) {
    user->passwords.length = 0;
    user->takes_any_password = password.length == 0;
    if (password.length == 0) return;
    struct hash hash = hash_of(password);
    BUFFER_PUSH(&user->passwords, hash);
}

static const char *apply_password_rule(struct user *user, char sign, struct slice text) {
    struct hash hash;
    if (sign == '>' || sign == '<') {
        hash = hash_of(text);
    } else if (!parse_hash(text, &hash)) {
        return "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
               "characters";
    }
    struct buffer *passwords = &user->passwords;
    size_t at = find_hash(user, hash);
    if (sign == '<' || sign == '!') {
        if (at == passwords->length)
            return "The password you are trying to remove from the user does not exist";
        passwords->length -= sizeof hash;
        memmove(passwords->data + at, passwords->data + at + sizeof hash, passwords->length - at);
        return NULL;
    }
    if (at == RULES_MAX * sizeof hash) return RULE_LIMIT_ERROR;
    if (at == passwords->length) BUFFER_PUSH(passwords, hash);
    user->takes_any_password = false;
    return NULL;
}

static const char *apply_rule(struct user *user, const struct rule_context *context, struct slice rule) {
    if (rule.length == 0) return NULL;
    if (rule.data[0] != '\0' && strchr("><#!", rule.data[0]))
        return apply_password_rule(user, rule.data[0], slice_skip(rule, 1));
    if (slice_is(rule, "on") || slice_is(rule, "off")) {
        user->is_on = slice_is(rule, "on");
    } else if (slice_is(rule, "nopass") || slice_is(rule, "resetpass")) {
        user->passwords.length = 0;
        user->takes_any_password = slice_is(rule, "nopass");
    } else if (slice_is(rule, "skip-sanitize-payload") || slice_is(rule, "sanitize-payload")) {
        user->skips_sanitizing = !slice_is(rule, "sanitize-payload");
    } else if (slice_is(rule, "clearselectors")) {
        keep_first_selector(user);
    } else if (slice_is(rule, "reset")) {
        struct user fresh = user_make(context, buffer_slice(&user->name));
        user_release(user);
        *user = fresh;
    } else {
        return selector_apply(&user->selectors[0], context, rule);
    }
    return NULL;
}

static bool closes_selector(struct slice rule) {
    return rule.length > 0 && rule.data[rule.length - 1] == ')';
}

/* The first part opens the parenthesis, and the last closes it. */
static const char *apply_selector(struct user *user, const struct rule_context *context,
                                  const struct slice *parts, size_t count) {
    if (user->selector_count == SELECTORS_MAX) return RULE_LIMIT_ERROR;
    struct selector *selector = add_selector(user, selector_make(context));
    for (size_t i = 0; i < count; i++) {
        struct slice text = slice_skip(parts[i], i == 0);
        text.length -= i == count - 1;
        for (struct slice rule; take_bare_word(&text, &rule);) {
            /* Such a rule would end the selector early once it was saved and read again. */
            const char *error =
                closes_selector(rule) ? RULE_SYNTAX_ERROR : selector_apply(selector, context, rule);
            if (error) return error;
        }
    }
    return NULL;
}

struct rule_error user_apply(struct user *user, const struct rule_context *context, const struct slice *rules,
                             size_t count) {
    for (size_t first = 0, end = 1; first < count; first = end++) {
        bool is_selector = rules[first].length > 0 && rules[first].data[0] == '(';
        for (; is_selector && !closes_selector(rules[end - 1]); end++)
            if (end == count) return (struct rule_error){"Unmatched parenthesis", true, first, first + 1};
        const char *reason = is_selector ? apply_selector(user, context, rules + first, end - first)
                                         : apply_rule(user, context, rules[first]);
        if (reason) return (struct rule_error){reason, false, first, end};
    }
    user->may_do_everything = selector_allows_everything(&user->selectors[0], context->catalog);
    return (struct rule_error){0};
}

void user_format_password(const struct user *user, size_t index, struct buffer *text) {
    for (size_t i = 0; i < PASSWORD_HASH_BYTES; i++)
        buffer_printf(text, "%02x", (unsigned char)user->passwords.data[index * PASSWORD_HASH_BYTES + i]);
}

void user_format(const struct user *user, struct buffer *text) {
    buffer_append(text, SLICE("user "));
    buffer_append(text, buffer_slice(&user->name));
    buffer_printf(text, " %s%s %ssanitize-payload ", user->is_on ? "on" : "off",
                  user->takes_any_password ? " nopass" : "", user->skips_sanitizing ? "skip-" : "");
    for (size_t i = 0; i < user->passwords.length / PASSWORD_HASH_BYTES; i++) {
        buffer_append(text, SLICE("#"));
        user_format_password(user, i, text);
        buffer_append(text, SLICE(" "));
    }
    for (size_t i = 0; i < user->selector_count; i++) {
        if (i > 0) buffer_append(text, SLICE(" ("));
        selector_format(&user->selectors[i], text);
        if (i > 0) buffer_append(text, SLICE(")"));
    }
}
