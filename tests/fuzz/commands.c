/* Whatever a few clients ask of one node, in whatever order, each request gets one well-formed reply, a
 * keyspace that follows the node's records holds the same data, and all the memory comes back. */
#include "keyspace/digest.h"
#include "keyspace/replay.h"
#include "node/config/load.h"
#include "node/node.h"
#include "tests/fuzz/forge.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/spare_chunks.h"
#include "tests/fuzz/vocabulary.h"
#include "tests/unit/replication/fake_host.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DATABASES = 2,
    VISITORS = 4,
    STEPS_MAX = 200,
    WORDS_MAX = 32,
};

struct request {
    struct slice words[WORDS_MAX];
    size_t count;
};

/* It sends a request only when its last is over, so that each reply can be put down to one. */
struct visitor {
    struct fake_socket *socket;
    size_t replies, least, most;
};

static struct world {
    struct fake_host fake;
    struct node *node;
    change_observer *observe; /* The node's own. */
    struct keyspace follower;
    struct visitor visitors[VISITORS];
    struct forge forge;
    const char *group; /* Of the command being drawn. */
} world;

#define DRAW(list) slice_of((list)[forge_byte(&world.forge) % COUNT_OF(list)])

static const struct catalog *catalog(void) {
    return &world.node->dispatcher.catalogs[SERVICE_DATA];
}

/* Usually the key of the command's group, or that name less its first letter. */
static struct slice draw_key(void) {
    uint8_t byte = forge_byte(&world.forge);
    for (size_t i = 0; i < COUNT_OF(keys) && byte < 224; i++)
        if (world.group && strcmp(keys[i], world.group) == 0) return slice_of(keys[i] + (byte % 4 == 3));
    return slice_of(keys[byte % COUNT_OF(keys)]);
}

static struct slice draw_word(char kind) {
    switch (kind) {
    case 'K': return draw_key();
    case 'N': return DRAW(numbers);
    case 'V': return DRAW(values);
    case 'I': return DRAW(ids);
    case 'R': return DRAW(rules);
    default: return DRAW(options);
    }
}

static void add_word(struct request *request, struct slice word) {
    if (request->count < WORDS_MAX) request->words[request->count++] = word;
}

static void add_any_word(struct request *request) {
    add_word(request, draw_word("NNNVVOKI"[forge_byte(&world.forge) % 8]));
}

static struct slice take_until(struct slice *text, char separator) {
    const char *end = memchr(text->data, separator, text->length);
    struct slice part = {text->data, end ? (size_t)(end - text->data) : text->length};
    *text = slice_skip(*text, part.length + (end != NULL));
    return part;
}

static void add_from_catalog(struct request *request) {
    size_t index = forge_byte(&world.forge);
    index = index * 256 + forge_byte(&world.forge);
    const struct catalog_entry *listed = &catalog()->entries[index % catalog()->count];
    const struct command *command = listed->command;
    world.group = listed->family->group;
    size_t start = request->count;
    for (struct slice name = slice_of(command->name); name.length > 0;)
        add_word(request, take_until(&name, '|'));
    for (int at = (int)(request->count - start); at < abs(command->arity); at++) {
        if (at == command->keys.first || (command->keys.first && at <= command->keys.last)) {
            add_word(request, draw_word('K'));
        } else {
            add_any_word(request);
        }
    }
}

/* Returns whether another request is to follow, as its arguments. */
static bool add_from_template(struct request *request) {
    struct slice rest = DRAW(templates), name = take_until(&rest, ' ');
    world.group = catalog_find(catalog(), name)->family->group;
    add_word(request, name);
    while (rest.length > 0) {
        struct slice word = take_until(&rest, ' ');
        if (word.data[0] == 'C') return true;
        add_word(request, isupper(word.data[0]) ? draw_word(word.data[0]) : word);
    }
    return false;
}

/* One byte: | more words, if under 4: 5 | from the catalog, if 0: 2 | and so for a script: 1 | */
static struct request draw_request(void) {
    struct request request = {0};
    uint8_t shape = forge_byte(&world.forge);
    if (shape / 2 % 4 == 0 || add_from_template(&request)) {
        if (shape % 2 == 0 || request.count == 0 || add_from_template(&request)) add_from_catalog(&request);
    }
    for (size_t more = shape / 8 < 4 ? shape / 8 + 1 : 0; more > 0; more--) add_any_word(&request);
    return request;
}

static struct slice take_line(struct slice *output) {
    struct slice line = take_until(output, '\n');
    assert(line.length >= 2 && output->data[-1] == '\n');
    assert(memchr(line.data, '\r', line.length) == line.data + line.length - 1);
    return (struct slice){line.data, line.length - 1};
}

/* Takes one whole value off the output. */
static void skip_value(struct slice *output) {
    for (int64_t left = 1, number; left > 0; left--) {
        struct slice line = take_line(output);
        char type = line.data[0];
        assert(type && strchr("+-:$*_,#(=%~>", type));
        if (!strchr(":$=*%~>", type)) continue;
        bool is_number = number_parse(slice_skip(line, 1), &number);
        assert(is_number);
        if (type == ':' || (number == -1 && (type == '$' || type == '*'))) continue;
        assert(number >= 0 && (size_t)number <= output->length);
        if (type == '$' || type == '=') {
            *output = slice_skip(*output, (size_t)number);
            assert(output->length >= 2 && memcmp(output->data, "\r\n", 2) == 0);
            *output = slice_skip(*output, 2);
        } else {
            left += type == '%' ? 2 * number : number;
        }
    }
}

/* A message, an invalidation, or a line for a monitor. No word of the vocabulary looks like one. */
static bool is_unasked(struct slice value) {
    static const char *const names[] = {"message\r", "pmessage\r", "smessage\r", "invalidate\r",
                                        "tracking-redir-broken\r"};
    if (value.data[0] == '+') return memchr(value.data, '[', value.length) && isdigit(value.data[1]);
    if (value.data[0] != '*' && value.data[0] != '>') return false;
    take_until(&value, '\n');
    take_until(&value, '\n');
    struct slice name = take_until(&value, '\n');
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_equal(name, slice_of(names[i]))) return true;
    return false;
}

static bool is_idle(const struct visitor *visitor) {
    const struct client *client = visitor->socket->socket.owner;
    return !visitor->socket->closed && client->state == CLIENT_READY && client->input.length == 0 &&
           !client->input_ended;
}

static void read_replies(struct visitor *visitor) {
    for (struct slice output = buffer_slice(&visitor->socket->sent); output.length > 0;) {
        const char *start = output.data;
        skip_value(&output);
        visitor->replies += !is_unasked((struct slice){start, (size_t)(output.data - start)});
    }
    visitor->socket->sent.length = 0;
    assert(visitor->replies <= visitor->most);
    assert(visitor->replies >= visitor->least || !is_idle(visitor));
}

static bool is_named(const struct command *command, const char *name) {
    return command && strcmp(command->name, name) == 0;
}

static void expect_replies(struct visitor *visitor, const struct command *command) {
    const struct client *client = visitor->socket->socket.owner;
    bool is_heard = client->reply_mode == REPLY_ON;
    bool may_differ = is_named(command, "client|reply") || is_named(command, "reset") ||
                      is_named(command, "exec") || is_named(command, "monitor") ||
                      (!is_heard && command && command->flags & PUSHES);
    *visitor =
        (struct visitor){visitor->socket, .least = is_heard && !may_differ, .most = is_heard || may_differ};
}

static void send_request(struct visitor *visitor) {
    struct request request = draw_request();
    const struct catalog_entry *listed = catalog_resolve(catalog(), request.words, request.count);
    const struct command *command = listed ? listed->command : NULL;
    if (!is_idle(visitor) || is_named(command, "shutdown")) return;
    if (command && command->flags & PUSHES) { /* These reply once for each channel. */
        add_word(&request, draw_word('K'));
        request.count = 2;
    }
    expect_replies(visitor, command);
    struct reply text = {.bytes.memory = &world.fake.memory};
    reply_array(&text, request.count);
    for (size_t i = 0; i < request.count; i++) reply_bulk(&text, request.words[i]);
    if (getenv("FUZZ_SHOW_REQUESTS")) {
        printf("%td:", visitor - world.visitors);
        for (size_t i = 0; i < request.count; i++) printf(" '%.*s'", QUOTED(request.words[i]));
        puts("");
        fflush(stdout);
    }
    fake_receive(visitor->socket, buffer_slice(&text.bytes));
    buffer_release(&text.bytes);
}

static void connect_visitor(struct visitor *visitor) {
    *visitor = (struct visitor){fake_socket_open(&world.fake)};
    clients_accept(world.node, &visitor->socket->socket, "127.0.0.1:1");
}

static void end_turn(void) {
    node_step(world.node);
    for (struct visitor *visitor = world.visitors; visitor < world.visitors + VISITORS; visitor++) {
        read_replies(visitor);
        if (visitor->socket->closed) connect_visitor(visitor);
    }
    assert(digest_of_keyspace(&world.follower) == digest_of_keyspace(&world.node->copy.keyspace));
}

/* One byte: | action: 5 | the turn goes on: 1 | visitor: 2 | */
static void play_action(void) {
    uint8_t byte = forge_byte(&world.forge);
    struct visitor *visitor = &world.visitors[byte % VISITORS];
    if (byte / 8 < 3) {
        world.fake.now.us += MILLISECOND << forge_byte(&world.forge) % 12;
    } else if (byte / 8 == 3) {
        if (!visitor->socket->closed) visitor->socket->socket.events->ended(visitor->socket->socket.owner);
    } else {
        const struct client *client = visitor->socket->socket.owner;
        if (visitor->socket->closed || client_unsent(client) > 0) end_turn();
        send_request(visitor);
    }
    if (!(byte & 4)) end_turn();
}

static void follow(void *node, const struct change *change) {
    if (!node) return; /* It is the follower's own. */
    struct buffer record = {.memory = &world.fake.memory};
    change_encode(&record, change);
    bool applied = replay_apply(&world.follower, buffer_slice(&record));
    assert(applied);
    buffer_release(&record);
    world.observe(node, change);
}

static void describe_process(struct process_facts *facts) {
    *facts = (struct process_facts){0};
}

static void start_node(void) {
    struct config config;
    config_set_defaults(&config);
    struct buffer problem = {.memory = &world.fake.memory};
    struct slice text = SLICE("databases 2\nclient-output-buffer-limit normal 200kb 0 0\n");
    bool loaded = config_load_text(&config, text, "settings", &problem);
    assert(loaded);
    const struct heap_source *source = spare_chunk_source();
    world.node = node_create(&(struct node_options){&world.fake.host, source, describe_process}, &config);
    world.observe = world.node->copy.keyspace.options.observe;
    world.node->copy.keyspace.options.observe = follow;
    keyspace_init(&world.follower, &(struct keyspace_options){source, DATABASES, {1, 2}, .observe = follow});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    world = (struct world){.forge.input = {(const char *)data, size}};
    fake_host_init(&world.fake, 1);
    start_node();
    for (size_t i = 0; i < VISITORS; i++) connect_visitor(&world.visitors[i]);
    for (size_t step = 0; step < STEPS_MAX && world.forge.input.length > 0; step++) play_action();
    end_turn();
    node_destroy(world.node);
    keyspace_destroy(&world.follower);
    fake_host_destroy(&world.fake);
    return 0;
}
