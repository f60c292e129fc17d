#include "tests/sim/session.h"

#include "keyspace/base/number.h"
#include "tests/sim/sim.h"

/* Takes one element off `input` and appends its text. Returns how many follow from it, or -1 if it is cut
 * short. */
static int64_t take_element(struct slice *input, struct buffer *text) {
    const char *newline = memchr(input->data, '\n', input->length);
    if (!newline) return -1;
    char type = input->data[0];
    struct slice word = {input->data + 1, (size_t)(newline - input->data) - 2};
    *input = slice_skip(*input, word.length + 3);
    int64_t count = 0;
    if ((type == '*' || type == '$') && (!number_parse(word, &count) || count < 0)) {
        word = SLICE("nil");
    } else if (type == '*') {
        return count;
    } else if (type == '$') {
        if (input->length < (size_t)count + 2) return -1;
        word = (struct slice){input->data, (size_t)count};
        *input = slice_skip(*input, word.length + 2);
    }
    if (text->length > 0) buffer_append(text, SLICE(" "));
    if (type == '-') buffer_append(text, SLICE("-"));
    buffer_append(text, word);
    return 0;
}

static bool take_reply(struct slice *input, struct buffer *text) {
    struct slice rest = *input;
    text->length = 0;
    for (int64_t elements = 1; elements > 0; elements--) {
        int64_t more = take_element(&rest, text);
        if (more < 0) return false;
        elements += more;
    }
    *buffer_reserve(text, 1) = '\0';
    *input = rest;
    return true;
}

static void answer(struct session *session, const char *reply) {
    assert(session->awaited > 0);
    session->awaited--;
    buffer_drop_front(&session->unheeded, 1);
    session->replied(session, reply);
}

static void on_received(void *owner, struct slice bytes) {
    struct session *session = owner;
    buffer_append(&session->input, bytes);
    struct slice rest = buffer_slice(&session->input);
    while (take_reply(&rest, &session->text))
        if (session->unheeded.data[0]-- == 0) answer(session, session->text.data);
    buffer_drop_front(&session->input, session->input.length - rest.length);
}

static void on_ended(void *owner) {
    struct session *session = owner;
    network_close(session->socket);
    session->socket = NULL;
    session->input.length = 0;
    while (session->awaited > 0) answer(session, NULL);
}

void session_init(struct session *session, struct machine *machine, session_listener *replied) {
    struct memory *memory = &machine->sim->memory;
    *session = (struct session){machine, replied, .unheeded.memory = memory, .input.memory = memory,
                                .text.memory = memory};
}

void session_destroy(struct session *session) {
    if (session->socket) network_close(session->socket);
    buffer_release(&session->unheeded);
    buffer_release(&session->input);
    buffer_release(&session->text);
}

/* Returns where the command ends. */
static const char *append_request(struct buffer *requests, const char *command) {
    const char *end = strchrnul(command, ';');
    size_t words = 1;
    for (const char *at = command; at < end; at++) words += *at == ' ';
    buffer_printf(requests, "*%zu\r\n", words);
    for (const char *word = command; words-- > 0;) {
        size_t length = strcspn(word, " ;");
        buffer_printf(requests, "$%zu\r\n", length);
        buffer_append(requests, (struct slice){word, length});
        buffer_append(requests, SLICE("\r\n"));
        word += length + 1;
    }
    return end;
}

void session_send(struct session *session, const char *command) {
    static const struct socket_events events = {.received = on_received, .ended = on_ended};
    struct sim *sim = session->machine->sim;
    const struct address *address = &session->machine->address;
    if (!session->socket)
        session->socket = network_dial(&sim->clients.host, address->host, address->port, &events, session);

    struct buffer requests = {.memory = &sim->memory};
    char unheeded = 0;
    for (; *(command = append_request(&requests, command)); command++) unheeded++;
    network_send(session->socket, (struct slice[]){buffer_slice(&requests)}, 1);
    buffer_release(&requests);
    buffer_append(&session->unheeded, (struct slice){&unheeded, 1});
    session->awaited++;
}

struct session *sessions_create(struct sim *sim, session_listener *replied) {
    struct session *sessions = memory_allocate(&sim->memory, sim->capacity * sizeof *sessions);
    for (size_t i = 0; i < sim->capacity; i++) session_init(&sessions[i], &sim->machines[i], replied);
    return sessions;
}

void sessions_destroy(struct session *sessions) {
    struct sim *sim = sessions->machine->sim;
    for (size_t i = 0; i < sim->capacity; i++) session_destroy(&sessions[i]);
    memory_free(&sim->memory, sessions, sim->capacity * sizeof *sessions);
}

bool sessions_await(const struct session *sessions, int64_t patience) {
    struct sim *sim = sessions->machine->sim;
    int64_t limit = sim_now(sim) + patience;
    for (size_t i = 0; i < sim->capacity; i++)
        while (sessions[i].awaited > 0)
            if (sim->violation.checker || !events_fire_next(&sim->events, limit)) return false;
    return true;
}
