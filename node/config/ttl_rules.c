#include "node/config/ttl_rules.h"

#include "keyspace/base/glob.h"
#include "keyspace/base/number.h"
#include "keyspace/base/pack.h"
#include "node/config/lines.h"
#include "node/config/types.h"

#define SYNTAX "PATTERN [default SECONDS] [max SECONDS] [jitter PERCENT]"

static const struct {
    const char *name, *unit;
    int32_t least, most;
} options[] = {
    [TTL_DEFAULT] = {"default", "seconds", 1, INT32_MAX},
    [TTL_MAX] = {"max", "seconds", 1, INT32_MAX},
    [TTL_JITTER] = {"jitter", "percent", 0, 100},
};

static struct slice pattern_of(const struct ttl_rule *rule) {
    return (struct slice){rule->pattern, rule->pattern_length};
}

const struct ttl_rule *ttl_rules_match(const struct ttl_rules *rules, struct slice name) {
    for (const struct ttl_rule *rule = rules->rules; rule < rules->rules + rules->count; rule++)
        if (glob_match(pattern_of(rule), name, false)) return rule;
    return NULL;
}

static struct slice first_word(struct slice words) {
    return words.length > 0 ? pack_take(&words) : SLICE("");
}

/* TTL_OPTIONS if it is none. */
static enum ttl_option option_named(struct slice word) {
    enum ttl_option option = 0;
    while (option < TTL_OPTIONS && !slice_is(word, options[option].name)) option++;
    return option;
}

static bool take_value(struct slice *words, enum ttl_option option, struct ttl_rule *rule,
                       struct buffer *problem) {
    struct slice word = words->length > 0 ? pack_take(words) : SLICE("");
    if (option == TTL_JITTER && word.length > 0 && word.data[word.length - 1] == '%') word.length--;
    int64_t value;
    if (rule->options[option] != TTL_UNSET)
        return config_refuse(problem, "a rule has %s twice", options[option].name);
    if (!number_parse(word, &value) || value < options[option].least || value > options[option].most)
        return config_refuse(problem, "%s takes whole %s, from %d to %d", options[option].name,
                             options[option].unit, options[option].least, options[option].most);
    rule->options[option] = (int32_t)value;
    return true;
}

static bool default_exceeds_max(const struct ttl_rule *rule) {
    return rule->options[TTL_MAX] != TTL_UNSET && rule->options[TTL_DEFAULT] > rule->options[TTL_MAX];
}

static bool take_rule(struct slice *words, struct ttl_rule *rule, struct buffer *problem) {
    struct slice pattern = pack_take(words);
    if (option_named(pattern) != TTL_OPTIONS || slice_is(pattern, "add") ||
        option_named(first_word(*words)) == TTL_OPTIONS)
        return config_refuse(problem, "each rule must be " SYNTAX ", with at least one of the three");
    if (pattern.length == 0 || pattern.length > TTL_PATTERN_MAX)
        return config_refuse(problem, "a pattern has 1 to %d bytes", TTL_PATTERN_MAX);
    *rule = (struct ttl_rule){{TTL_UNSET, TTL_UNSET, TTL_UNSET}, (uint32_t)pattern.length};
    slice_copy(rule->pattern, pattern);
    for (enum ttl_option option; (option = option_named(first_word(*words))) != TTL_OPTIONS;) {
        pack_take(words);
        if (!take_value(words, option, rule, problem)) return false;
    }
    return !default_exceeds_max(rule) || config_refuse(problem, "a rule's default is above its max");
}

static bool insert(struct ttl_rules *list, size_t at, const struct ttl_rule *rule, struct buffer *problem) {
    if (list->count == TTL_RULES_MAX)
        return config_refuse(problem, "at most %d rules are allowed", TTL_RULES_MAX);
    memmove(&list->rules[at + 1], &list->rules[at], (list->count++ - at) * sizeof *rule);
    list->rules[at] = *rule;
    return true;
}

static bool amend(struct ttl_rules *list, struct ttl_rule *rule, struct buffer *problem) {
    for (size_t at = 0; at < list->count; at++) {
        struct ttl_rule *old = &list->rules[at];
        bool is_same = slice_equal(pattern_of(old), pattern_of(rule));
        if (!is_same && !glob_match(pattern_of(old), pattern_of(rule), false)) continue;
        for (enum ttl_option option = 0; option < TTL_OPTIONS; option++)
            if (rule->options[option] == TTL_UNSET) rule->options[option] = old->options[option];
        if (default_exceeds_max(rule)) rule->options[TTL_DEFAULT] = rule->options[TTL_MAX];
        if (!is_same) return insert(list, at, rule, problem);
        *old = *rule;
        return true;
    }
    return insert(list, list->count, rule, problem);
}

static bool read_words(struct ttl_rules *field, struct slice words, bool lengthens, struct buffer *problem) {
    bool amends = slice_is(first_word(words), "add");
    struct ttl_rules list = *field;
    if (words.length == 0 || !(lengthens || amends)) list.count = 0;
    if (amends) pack_take(&words);
    if (amends && words.length == 0) return config_refuse(problem, "add needs a rule: " SYNTAX);
    for (struct ttl_rule rule = {0}; words.length > 0;)
        if (!take_rule(&words, &rule, problem) ||
            !(amends ? amend(&list, &rule, problem) : insert(&list, list.count, &rule, problem)))
            return false;
    *field = list;
    return true;
}

static bool read_text(struct ttl_rules *field, struct slice text, bool lengthens, struct buffer *problem) {
    struct buffer words = {.memory = problem->memory};
    bool is_read = pack_quoted_words(text, &words, problem) &&
                   read_words(field, buffer_slice(&words), lengthens, problem);
    buffer_release(&words);
    return is_read;
}

bool ttl_rules_parse(struct ttl_rules *rules, struct slice text, struct buffer *problem) {
    return read_text(rules, text, false, problem);
}

static bool parse_rules(const struct setting *setting, void *field, struct slice text,
                        struct buffer *problem) {
    (void)setting;
    return ttl_rules_parse(field, text, problem);
}

/* No rule is one word, so a lone value is a quoted list, as a flag has it. */
static bool parse_line(void *field, struct slice values, struct buffer *problem) {
    struct slice rest = values, first = pack_take(&rest);
    return rest.length == 0 ? read_text(field, first, true, problem)
                            : read_words(field, values, true, problem);
}

static void format_rule(const struct ttl_rule *rule, struct buffer *text) {
    config_format_word(pattern_of(rule), text);
    for (enum ttl_option option = 0; option < TTL_OPTIONS; option++)
        if (rule->options[option] != TTL_UNSET)
            buffer_printf(text, " %s %d", options[option].name, rule->options[option]);
}

static void format_rules(const struct setting *setting, const void *field, struct buffer *text) {
    (void)setting;
    const struct ttl_rules *list = field;
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0) buffer_append(text, SLICE(" "));
        format_rule(&list->rules[i], text);
    }
}

/* The first line drops whatever rules the reader has so far, such as those of an included file. */
static void format_lines(const struct setting *setting, const void *field, struct buffer *text) {
    const struct ttl_rules *list = field;
    buffer_printf(text, "%s \"\"\n", setting->name);
    for (size_t i = 0; i < list->count; i++) {
        buffer_printf(text, "%s ", setting->name);
        format_rule(&list->rules[i], text);
        buffer_append(text, SLICE("\n"));
    }
}

const struct setting_type setting_ttl_rules = {parse_rules, format_rules, .parse_line = parse_line,
                                               .format_lines = format_lines};
