#include "node/config/load.h"

#include "keyspace/base/number.h"
#include "node/config/types.h"
#include "node/resp/words.h"

#include <arpa/inet.h>
#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    QUOTED_NAME_MAX = 64
};

/* A setting with the words that one line, or one flag, gives it. */
struct assignment {
    const struct setting *setting;
    struct buffer value; /* The words, joined by spaces. */
    size_t word_count;
};

static bool has_prefix(struct slice text, struct slice prefix) {
    return text.length >= prefix.length && memcmp(text.data, prefix.data, prefix.length) == 0;
}

/* Quotes only the part that looks like a name: the rest of `requirepass:abc` is a secret. */
static bool refuse_name(struct slice name, struct buffer *problem) {
    size_t length = 0;
    for (; length < MIN(name.length, (size_t)QUOTED_NAME_MAX); length++) {
        unsigned char c = (unsigned char)name.data[length];
        if (!isalnum(c) && c != '-' && c != '_') break;
    }
    buffer_printf(problem, "unknown setting '%.*s%s'", (int)length, name.data,
                  length < name.length ? "..." : "");
    if (length == name.length) return false;
    if (!isascii(name.data[length])) return config_refuse(problem, " (it holds a character outside ASCII)");
    if (setting_find((struct slice){name.data, length}))
        return config_refuse(problem, " (put a space between the name and the value)");
    return false;
}

static bool begin_assignment(struct assignment *assignment, struct slice name, struct buffer *problem) {
    assignment->setting = setting_find(name);
    assignment->value.length = assignment->word_count = 0;
    return assignment->setting || refuse_name(name, problem);
}

static void add_word(struct assignment *assignment, struct slice word) {
    if (assignment->word_count++ > 0) buffer_append(&assignment->value, SLICE(" "));
    buffer_append(&assignment->value, word);
}

static bool assign(struct config *config, const struct assignment *assignment, struct buffer *problem) {
    const struct setting *setting = assignment->setting;
    size_t start = problem->length;
    buffer_printf(problem, "%s: ", setting->name);
    if (assignment->word_count == 0) return config_refuse(problem, "a value is missing");
    if (assignment->word_count > 1 && !setting->type->is_list)
        return config_refuse(
            problem, "takes one value (quote a value that holds spaces; a comment needs its own line)");
    if (!setting_parse(setting, config, buffer_slice(&assignment->value), problem)) return false;
    problem->length = start;
    return true;
}

/* What loading needs for a moment. */
struct scratch {
    struct assignment assignment;
    struct buffer word, reason;
};

static struct scratch scratch_make(struct memory *memory) {
    return (struct scratch){
        .assignment.value.memory = memory, .word.memory = memory, .reason.memory = memory};
}

static void scratch_release(struct scratch *scratch) {
    buffer_release(&scratch->assignment.value);
    buffer_release(&scratch->word);
    buffer_release(&scratch->reason);
}

static bool load_line(struct config *config, struct slice line, struct scratch *scratch) {
    while (line.length > 0 && isspace((unsigned char)line.data[0])) line = slice_skip(line, 1);
    if (line.length == 0 || line.data[0] == '#') return true;

    char *space = buffer_reserve(&scratch->word, line.length);
    struct slice word;
    enum word_result result = words_next(&line, space, &word);
    if (result == WORD_FOUND) {
        if (!begin_assignment(&scratch->assignment, word, &scratch->reason)) return false;
        while ((result = words_next(&line, space, &word)) == WORD_FOUND) add_word(&scratch->assignment, word);
    }
    if (result == WORD_UNBALANCED) return config_refuse(&scratch->reason, "unbalanced quotes");
    return assign(config, &scratch->assignment, &scratch->reason);
}

/* A lone CR ends a line too, or one comment would swallow a whole file that is saved that way. */
static struct slice take_line(struct slice *text) {
    struct slice line = {text->data, 0};
    while (line.length < text->length && line.data[line.length] != '\n' && line.data[line.length] != '\r')
        line.length++;
    *text = slice_skip(*text, line.length);
    if (text->length > 0) *text = slice_skip(*text, has_prefix(*text, SLICE("\r\n")) ? 2 : 1);
    return line;
}

static void append_origin(struct buffer *problem, const char *origin) {
    for (; *origin; origin++)
        buffer_append(problem, iscntrl((unsigned char)*origin) ? SLICE("?") : (struct slice){origin, 1});
}

bool config_load_text(struct config *config, struct slice text, const char *origin, struct buffer *problem) {
    if (memchr(text.data, '\0', text.length)) {
        append_origin(problem, origin);
        return config_refuse(problem, ": holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8");
    }
    const struct slice byte_order_mark = SLICE("\xef\xbb\xbf");
    if (has_prefix(text, byte_order_mark)) text = slice_skip(text, byte_order_mark.length);

    struct scratch scratch = scratch_make(problem->memory);
    bool loaded = true;
    size_t line_number = 0;
    for (; loaded && text.length > 0; line_number++) loaded = load_line(config, take_line(&text), &scratch);
    if (!loaded) {
        append_origin(problem, origin);
        buffer_printf(problem, ":%zu: ", line_number);
        buffer_append(problem, buffer_slice(&scratch.reason));
    }
    scratch_release(&scratch);
    return loaded;
}

static bool is_flag(const char *argument) {
    return has_prefix(slice_of(argument), SLICE("--"));
}

/* Loads the flag at `*flags`, and moves past it and its values. */
static bool load_flag(struct config *config, char *const **flags, char *const *end, struct scratch *scratch) {
    const char *flag = *(*flags)++;
    if (!is_flag(flag)) return config_refuse(&scratch->reason, "expected a setting, written --name value");

    /* redis-server also takes "--name value" as one argument, and reads it like a line of its file. */
    const char *name = flag + 2;
    size_t length = strcspn(name, "= ");
    if (name[length] == ' ' && length > 0 && name[0] != '#')
        return load_line(config, slice_of(name), scratch);

    struct assignment *assignment = &scratch->assignment;
    if (!begin_assignment(assignment, (struct slice){name, length}, &scratch->reason)) return false;
    if (name[length] == '=') add_word(assignment, slice_of(name + length + 1));
    /* The first word is a value whatever it looks like, since a password may start with dashes. */
    while (*flags < end && (assignment->word_count == 0 || !is_flag(**flags)))
        add_word(assignment, slice_of(*(*flags)++));
    return assign(config, assignment, &scratch->reason);
}

bool config_load_flags(struct config *config, size_t count, char *const *flags, struct buffer *problem) {
    if (count == 0) return true;
    struct scratch scratch = scratch_make(problem->memory);
    bool loaded = true;
    for (char *const *end = flags + count; loaded && flags < end;)
        loaded = load_flag(config, &flags, end, &scratch);
    if (!loaded) {
        buffer_append(problem, SLICE("command line: "));
        buffer_append(problem, buffer_slice(&scratch.reason));
    }
    scratch_release(&scratch);
    return loaded;
}

static bool is_loopback(const char *ip) {
    struct in6_addr v6;
    if (inet_pton(AF_INET6, ip, &v6) != 1) return has_prefix(slice_of(ip), SLICE("127."));
    return IN6_IS_ADDR_LOOPBACK(&v6);
}

static bool check_exposure(const struct config *config, struct buffer *problem) {
    bool lacks_password = !config->requirepass[0];
    bool lacks_secret = config_is_clustered(config) && !config->cluster_secret[0];
    if (!config->protected_mode || (!lacks_password && !lacks_secret)) return true;
    for (size_t i = 0; i < config->bind.count; i++) {
        const char *ip = config->bind.addresses[i].ip;
        if (is_loopback(ip)) continue;
        return config_refuse(problem,
                             "bind %s lets other machines connect: set %s%s%s, or on a trusted network "
                             "protected-mode no",
                             ip, lacks_password ? "requirepass" : "",
                             lacks_password && lacks_secret ? " and " : "",
                             lacks_secret ? "cluster-secret" : "");
    }
    return true;
}

struct address config_own_address(const struct config *config) {
    const char *host =
        config->replica_announce_ip[0] ? config->replica_announce_ip : config->bind.addresses[0].ip;
    char ports[2 * NUMBER_TEXT_MAX + 2];
    snprintf(ports, sizeof ports, "%" PRId64 "@%" PRId64, config->port, config->cluster_port);
    struct address address;
    bool is_wildcard = strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    return !is_wildcard && address_parse_parts(slice_of(host), slice_of(ports), &address)
               ? address
               : (struct address){0};
}

static bool is_local(const char *host) {
    return is_loopback(host) || strcmp(host, "localhost") == 0;
}

/* A member that the others cannot reach would count as a voter that is down. */
static bool check_join(const struct config *config, struct buffer *problem) {
    struct address own = config_own_address(config);
    if (config->peers.count > 0)
        return config_refuse(problem, "set peers to found a cluster, or join to enter one, but not both");
    if (own.port == 0)
        return config_refuse(
            problem, "join needs replica-announce-ip: the name or IP by which others reach this node");
    if (address_compare(&own, &config->join) == 0)
        return config_refuse(problem, "join must name another node, not this one");
    if (is_local(own.host) && !is_local(config->join.host))
        return config_refuse(problem,
                             "join names another machine, which cannot reach this node at %s: set bind, or "
                             "replica-announce-ip",
                             own.host);
    return true;
}

static bool finish_cluster(struct config *config, struct buffer *problem) {
    int64_t port = config->port;
    int64_t cluster_port = config->cluster_port ? config->cluster_port : port + CLUSTER_PORT_OFFSET;
    if (cluster_port > UINT16_MAX)
        return config_refuse(problem, "port + %d is above %d: set cluster-port, or use a lower port",
                             CLUSTER_PORT_OFFSET, UINT16_MAX);
    config->cluster_port = cluster_port;
    if (config->join.port) return check_join(config, problem);

    /* Only the ports can be checked here. The node learns which host it is by dialling each entry. */
    for (size_t i = 0; i < config->peers.count; i++) {
        const struct address *peer = &config->peers.addresses[i];
        if (peer->port == port && peer->cluster_port == cluster_port) return true;
    }
    struct address wanted = {"HOST", (uint16_t)port, (uint16_t)cluster_port};
    return config_refuse(problem,
                         "peers must list this node too, but no entry has its port %" PRId64
                         " and cluster port %" PRId64 ": add %s, or correct port or cluster-port",
                         port, cluster_port, address_format(&wanted).text);
}

static bool finish_sentinel(struct config *config, struct buffer *problem) {
    if (!config_is_clustered(config))
        return config->sentinel_port <= 0 || config_refuse(problem, "sentinel-port needs peers or join");
    if (config->sentinel_port != CONFIG_PORT_AUTO) return true;
    if (config->port + SENTINEL_PORT_OFFSET > UINT16_MAX)
        return config_refuse(
            problem, "port + %d is above %d: set sentinel-port to a port or to off, or use a lower port",
            SENTINEL_PORT_OFFSET, UINT16_MAX);
    config->sentinel_port = config->port + SENTINEL_PORT_OFFSET;
    return true;
}

static bool check_ports_differ(const struct config *config, struct buffer *problem) {
    const struct {
        const char *name;
        int64_t number;
    } ports[] = {{"port", config->port},
                 {"cluster-port", config_is_clustered(config) ? config->cluster_port : 0},
                 {"sentinel-port", config->sentinel_port},
                 {"primary-port", config->primary_port}};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (ports[i].number > 0 && ports[i].number == ports[earlier].number)
                return config_refuse(problem, "%s must differ from %s", ports[i].name, ports[earlier].name);
    return true;
}

bool config_finish(struct config *config, struct buffer *problem) {
    if (config->vote_only && !config_is_clustered(config))
        return config_refuse(problem, "vote-only needs peers or join");
    return check_exposure(config, problem) &&
           (!config_is_clustered(config) || finish_cluster(config, problem)) &&
           finish_sentinel(config, problem) && check_ports_differ(config, problem);
}

void config_format_shard(const struct config *config, struct buffer *text) {
    for (const struct setting *setting = settings; setting->name; setting++)
        if (setting->flags & SETTING_SHARD) setting_format_line(setting, config, text);
}

bool config_load_shard(struct config *config, struct slice text, struct buffer *problem) {
    struct config sent = *config;
    bool loaded = config_load_text(&sent, text, "the primary's settings", problem);
    struct buffer own = {.memory = problem->memory};
    config_format_shard(&sent, &own);
    loaded &= config_load_text(config, buffer_slice(&own), "the shard's settings", problem);
    buffer_release(&own);
    return loaded;
}

void config_format_help(struct buffer *text) {
    for (const struct setting *setting = settings; setting->name; setting++) {
        buffer_printf(text, "  --%s %s\n      %s", setting->name,
                      setting->default_text[0] ? setting->default_text : "\"\"", setting->help);
        for (size_t i = 0; setting->choices && setting->choices[i]; i++)
            buffer_printf(text, "%s%s", i == 0 ? ": " : " or ", setting->choices[i]);
        buffer_append(text, SLICE("\n"));
    }
}
