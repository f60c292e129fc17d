#include "node/acl/users.h"

#include "node/config/lines.h"
#include "node/config/types.h"

#include <ctype.h>

static void resize(struct users *users, size_t count) {
    size_t size = sizeof(struct user *);
    /* One to spare, so that the size is never 0. */
    users->sorted = memory_resize(users->context.memory, users->sorted,
                                  users->sorted ? (users->count + 1) * size : 0, (count + 1) * size);
    users->count = count;
}

static void free_user(struct users *users, struct user *user) {
    user_release(user);
    memory_free(users->context.memory, user, sizeof *user);
}

void users_release(struct users *users) {
    if (!users->sorted) return;
    for (size_t i = 0; i < users->count; i++) free_user(users, users->sorted[i]);
    memory_free(users->context.memory, users->sorted, (users->count + 1) * sizeof(struct user *));
    *users = (struct users){users->context};
}

/* Where that name is, or belongs. */
static size_t place_of(const struct users *users, struct slice name) {
    size_t low = 0, high = users->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (slice_compare(buffer_slice(&users->sorted[middle]->name), name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct user *users_find(const struct users *users, struct slice name) {
    size_t at = place_of(users, name);
    return at < users->count && slice_equal(buffer_slice(&users->sorted[at]->name), name) ? users->sorted[at]
                                                                                          : NULL;
}

struct user *users_put(struct users *users, struct user user) {
    struct user *home = users_find(users, buffer_slice(&user.name));
    if (home) {
        user_release(home);
    } else {
        size_t at = place_of(users, buffer_slice(&user.name));
        resize(users, users->count + 1);
        memmove(users->sorted + at + 1, users->sorted + at, (users->count - 1 - at) * sizeof(struct user *));
        home = users->sorted[at] = memory_allocate(users->context.memory, sizeof user);
    }
    *home = user;
    return home;
}

void users_remove(struct users *users, struct user *user) {
    size_t at = place_of(users, buffer_slice(&user->name));
    memmove(users->sorted + at, users->sorted + at + 1, (users->count - 1 - at) * sizeof(struct user *));
    resize(users, users->count - 1);
    free_user(users, user);
}

struct user users_make_default(const struct rule_context *context, const char *requirepass) {
    const struct slice rules[] = {SLICE("on"), SLICE("~*"), SLICE("&*"), SLICE("+@all")};
    struct user user = user_make(context, DEFAULT_USER_NAME);
    struct rule_error error = user_apply(&user, context, rules, COUNT_OF(rules));
    assert(!error.reason);
    user_set_password(&user, slice_of(requirepass));
    return user;
}

/* Any rule but one about a command may be a password with a slip in it. */
static bool refuse_rule(struct rule_error error, struct slice rule, struct buffer *problem) {
    bool is_safe = rule.length > 0 && rule.length <= 64 && (rule.data[0] == '+' || rule.data[0] == '-');
    for (size_t i = 1; is_safe && i < rule.length; i++)
        is_safe = islower((unsigned char)rule.data[i]) || rule.data[i] == '@' || rule.data[i] == '|';
    buffer_printf(problem, "rule %zu", error.first + 1);
    if (is_safe) buffer_printf(problem, " (%.*s)", (int)rule.length, rule.data);
    return config_refuse(problem, ": %s", error.reason);
}

bool users_declare(struct users *users, struct slice words, struct buffer *problem) {
    if (words.length == 0) return config_refuse(problem, "the user's name is missing");
    struct slice name = pack_take(&words);
    if (user_check_name(name)) return config_refuse(problem, "%s", user_check_name(name));
    if (users_find(users, name))
        return config_refuse(problem, "Duplicate user: an earlier line has this name");

    size_t count = 0;
    for (struct slice rest = words; rest.length > 0; count++) pack_take(&rest);
    struct slice *rules = memory_allocate(users->context.memory, (count + 1) * sizeof *rules);
    for (size_t i = 0; i < count; i++) rules[i] = pack_take(&words);
    struct user user = user_make(&users->context, name);
    struct rule_error error = user_apply(&user, &users->context, rules, count);
    if (error.reason) {
        refuse_rule(error, rules[error.first], problem);
        user_release(&user);
    } else {
        users_put(users, user);
    }
    memory_free(users->context.memory, rules, (count + 1) * sizeof *rules);
    return !error.reason;
}

static bool load_line(void *context, struct slice line, struct buffer *problem) {
    struct users *users = context;
    struct slice word;
    if (!take_bare_word(&line, &word) || !slice_is(word, "user"))
        return config_refuse(problem, "each line must start with the word user");
    struct buffer words = {.memory = problem->memory};
    while (take_bare_word(&line, &word)) pack_append(&words, word);
    bool declared = users_declare(users, buffer_slice(&words), problem);
    buffer_release(&words);
    return declared;
}

bool users_load(struct users *users, struct slice text, const char *origin, struct buffer *problem) {
    struct lines lines = {text, origin};
    return lines_read(&lines, load_line, users, problem);
}

void users_format(const struct users *users, struct buffer *text) {
    for (size_t i = 0; i < users->count; i++) {
        user_format(users->sorted[i], text);
        buffer_append(text, SLICE("\n"));
    }
}
