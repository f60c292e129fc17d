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
    if (session->replied) session->replied(session, reply);
}

static void on_received(void *owner, struct slice bytes) {
    struct session *session = owner;
    buffer_append(&session->input, bytes);
    struct slice rest = buffer_slice(&session->input);
    while (take_reply(&rest, &session->text)) answer(session, session->text.data);
    buffer_drop_front(&session->input, session->input.length - rest.length);
}

static void on_ended(void *owner) {
    struct session *session = owner;
    network_close(session->socket);
    session->socket = NULL;
    session->input.length = 0;
    while (session->awaited > 0) answer(session, NULL);
}

void session_init(struct session *session, struct machine *machine,
                  void (*replied)(struct session *session, const char *reply)) {
    struct memory *memory = &machine->sim->memory;
    *session = (struct session){machine, replied, .input.memory = memory, .text.memory = memory};
}

void session_destroy(struct session *session) {
    if (session->socket) network_close(session->socket);
    buffer_release(&session->input);
    buffer_release(&session->text);
}

void session_send(struct session *session, const char *command) {
    static const struct socket_events events = {.received = on_received, .ended = on_ended};
    struct sim *sim = session->machine->sim;
    const struct address *address = &session->machine->address;
    if (!session->socket)
        session->socket = network_dial(&sim->clients.host, address->host, address->port, &events, session);

    size_t words = 1;
    for (const char *space = strchr(command, ' '); space; space = strchr(space + 1, ' ')) words++;
    struct buffer request = {.memory = &sim->memory};
    buffer_printf(&request, "*%zu\r\n", words);
    for (const char *word = command; words-- > 0;) {
        size_t length = (size_t)(strchrnul(word, ' ') - word);
        buffer_printf(&request, "$%zu\r\n%.*s\r\n", length, (int)length, word);
        word += length + 1;
    }
    network_send(session->socket, (struct slice[]){buffer_slice(&request)}, 1);
    buffer_release(&request);
    session->awaited++;
}
