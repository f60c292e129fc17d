#include "node/config/rewrite.h"

#include "node/config/budgets.h"
#include "node/config/lines.h"
#include "node/config/secrets.h"
#include "node/config/setup.h"
#include "node/config/types.h"
#include "node/resp/words.h"

struct rewrite {
    const struct config *running;
    const struct disk *disk;
    struct buffer *problem;
    struct setup *wanted; /* Its users are the running ones, if they belong in this file. */
    struct setup *saved;  /* What `text` says. */
    struct buffer text;
    struct slice ending; /* Of a line in this file. */
    struct buffer a, b;  /* Room for comparisons. */
};

static bool read_back(struct rewrite *rewrite) {
    if (rewrite->saved) setup_destroy(rewrite->saved);
    rewrite->saved = setup_create(rewrite->disk, rewrite->problem);
    budgets_fit_defaults(&rewrite->saved->config, rewrite->running->machine);
    return setup_load_text(rewrite->saved, buffer_slice(&rewrite->text), rewrite->running->file);
}

static bool setting_differs(struct rewrite *rewrite, const struct setting *setting) {
    if (secret_is_from_file(setting, rewrite->running)) return false;
    rewrite->a.length = rewrite->b.length = 0;
    setting_format(setting, rewrite->running, &rewrite->a);
    setting_format(setting, &rewrite->saved->config, &rewrite->b);
    return !slice_equal(buffer_slice(&rewrite->a), buffer_slice(&rewrite->b));
}

static bool user_differs(struct rewrite *rewrite, const struct user *wanted) {
    const struct setup *saved = rewrite->saved;
    struct slice name = buffer_slice(&wanted->name);
    const struct user *declared = users_find(&saved->users, name);
    if (!declared && !slice_equal(name, DEFAULT_USER_NAME)) return true;
    struct user implied = users_make_default(&saved->users.context, rewrite->running->requirepass);
    rewrite->a.length = rewrite->b.length = 0;
    user_format(wanted, &rewrite->a);
    user_format(declared ? declared : &implied, &rewrite->b);
    user_release(&implied);
    return !slice_equal(buffer_slice(&rewrite->a), buffer_slice(&rewrite->b));
}

static void write_setting(struct rewrite *rewrite, const struct setting *setting) {
    rewrite->a.length = 0;
    setting_format_line(setting, rewrite->running, &rewrite->a);
    struct lines lines = {buffer_slice(&rewrite->a)};
    for (struct line line; lines_next(&lines, &line);) {
        buffer_append(&rewrite->text, line.content);
        buffer_append(&rewrite->text, rewrite->ending);
    }
}

static void write_user(struct rewrite *rewrite, const struct user *user) {
    rewrite->a.length = 0;
    user_format(user, &rewrite->a);
    struct slice rest = buffer_slice(&rewrite->a);
    for (struct slice word; take_bare_word(&rest, &word);) {
        config_format_word(word, &rewrite->text);
        buffer_append(&rewrite->text, rest.length > 0 ? SLICE(" ") : rewrite->ending);
    }
}

/* A file that everyone may read gets a secret only in place of an earlier one. */
static bool may_add_secret(struct rewrite *rewrite, const char *what) {
    return !rewrite->disk->is_public(rewrite->running->file) ||
           config_refuse(
               rewrite->problem,
               "every user of this machine may read the file, so %s is not saved in it: run chmod o-r on it",
               what);
}

static bool has_text(const struct setting *setting, const struct config *config) {
    return *((const char *)config + setting->offset) != '\0';
}

static bool adds_secret(const struct rewrite *rewrite, const struct setting *setting, bool replaces_line) {
    return setting->flags & SETTING_SECRET && has_text(setting, rewrite->running) &&
           !(replaces_line && has_text(setting, &rewrite->saved->config));
}

/* `written` lists the settings whose first line has been replaced. Their later lines go. */
static bool edit_setting(struct rewrite *rewrite, const struct setting *setting, struct buffer *written) {
    for (struct slice rest = buffer_slice(written); rest.length > 0;)
        if (slice_is(pack_take(&rest), setting->name)) return true;
    if (adds_secret(rewrite, setting, true) && !may_add_secret(rewrite, setting->name)) return false;
    pack_append(written, slice_of(setting->name));
    write_setting(rewrite, setting);
    return true;
}

/* Returns through `holds_passwords` whether one of the file's own user lines has any. */
static bool edit_lines(struct rewrite *rewrite, struct slice original, bool *holds_passwords) {
    struct buffer space = {.memory = rewrite->problem->memory}, written = space;
    struct lines lines = {original};
    bool is_sound = true;
    rewrite->text.length = 0;
    for (struct line line; is_sound && lines_next(&lines, &line);) {
        struct slice word = SLICE("");
        words_next(&line.content, buffer_reserve(&space, line.whole.length), &word);
        const struct setting *setting = setting_find(word);
        const struct user *saved = NULL, *wanted = NULL;
        if (slice_is(word, "user") && words_next(&line.content, space.data, &word) == WORD_FOUND) {
            saved = users_find(&rewrite->saved->users, word);
            wanted = users_find(&rewrite->wanted->users, word);
            *holds_passwords |= saved && saved->passwords.length > 0;
        }
        if (setting && setting_differs(rewrite, setting)) {
            is_sound = edit_setting(rewrite, setting, &written);
        } else if (wanted && user_differs(rewrite, wanted)) {
            write_user(rewrite, wanted);
        } else if (wanted || !saved) {
            buffer_append(&rewrite->text, line.whole);
            if (line.ending.length == 0) buffer_append(&rewrite->text, rewrite->ending);
        }
    }
    buffer_release(&space);
    buffer_release(&written);
    return is_sound;
}

/* At the end, they also win over any included file. */
static bool add_settings(struct rewrite *rewrite) {
    for (const struct setting *setting = settings; setting; setting = setting_next(setting)) {
        if (!setting_differs(rewrite, setting)) continue;
        if (adds_secret(rewrite, setting, false) && !may_add_secret(rewrite, setting->name)) return false;
        write_setting(rewrite, setting);
    }
    return true;
}

static bool add_users(struct rewrite *rewrite) {
    const struct users *wanted = &rewrite->wanted->users, *saved = &rewrite->saved->users;
    for (size_t i = 0; i < saved->count; i++) {
        const struct user *user = users_find(wanted, buffer_slice(&saved->sorted[i]->name));
        if (!user || user_differs(rewrite, user))
            return config_refuse(rewrite->problem,
                                 "a user of an included file has changed: edit that file by hand");
    }
    for (size_t i = 0; i < wanted->count; i++)
        if (user_differs(rewrite, wanted->sorted[i])) write_user(rewrite, wanted->sorted[i]);
    return true;
}

/* Whether a user with a password is to be written. */
static bool writes_passwords(struct rewrite *rewrite) {
    const struct users *wanted = &rewrite->wanted->users;
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->sorted[i]->passwords.length > 0 && user_differs(rewrite, wanted->sorted[i])) return true;
    return false;
}

static bool compose(struct rewrite *rewrite, struct slice original) {
    struct line first;
    if (lines_next(&(struct lines){original}, &first) && first.ending.length > 0)
        rewrite->ending = first.ending;
    buffer_append(&rewrite->text, original);
    if (!read_back(rewrite)) return false;
    bool has_new_passwords = writes_passwords(rewrite), holds_passwords = false;
    return edit_lines(rewrite, original, &holds_passwords) &&
           (!has_new_passwords || holds_passwords || may_add_secret(rewrite, "a user's password")) &&
           read_back(rewrite) && add_settings(rewrite) && add_users(rewrite) && read_back(rewrite);
}

bool config_rewrite(const struct config *running, struct slice users, const struct disk *disk,
                    struct buffer *problem) {
    struct buffer original = {.memory = problem->memory};
    struct rewrite rewrite = {running, disk, problem, setup_create(disk, problem), .ending = SLICE("\n")};
    rewrite.text = rewrite.a = rewrite.b = original;
    bool done = (running->aclfile[0] || users_load(&rewrite.wanted->users, users, "the users", problem)) &&
                secrets_match_files(running, disk, problem) &&
                disk_read(disk, running->file, &original, problem) &&
                compose(&rewrite, buffer_slice(&original)) &&
                disk_replace(disk, running->file, buffer_slice(&rewrite.text), problem);
    if (rewrite.saved) setup_destroy(rewrite.saved);
    setup_destroy(rewrite.wanted);
    buffer_release(&rewrite.text);
    buffer_release(&rewrite.a);
    buffer_release(&rewrite.b);
    buffer_release(&original);
    return done;
}
