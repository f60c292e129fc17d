#include "cluster/state.h"

#include "cluster/encoding.h"

#include <endian.h>
#include <xxhash.h>

struct header {
    char magic[8];
    uint64_t version, checksum;
};

static const struct header blank_header = {{'M', 'A', 'Y', 'F', 'L', 'Y', 'S', 'T'}};

void state_clear(struct state *state, uint64_t node) {
    state->node = node;
    state->was_member = false;
    topology_clear(&state->topology);
    vote_clear(&state->vote, 0);
}

void state_copy(struct state *to, const struct state *from) {
    to->node = from->node;
    to->was_member = from->was_member;
    topology_copy(&to->topology, &from->topology);
    vote_copy(&to->vote, &from->vote);
}

void state_encode(const struct state *state, struct buffer *file) {
    struct encoded_topology topology;
    struct encoded_vote vote;
    Control__State message = CONTROL__STATE__INIT;
    message.node = state->node;
    message.was_member = state->was_member;
    if (state->topology.version > 0) message.topology = topology_encode(&state->topology, &topology);
    message.vote = vote_encode(&state->vote, &vote);

    struct header header = blank_header;
    size_t length = control__state__get_packed_size(&message);
    char *start = buffer_reserve(file, sizeof header + length);
    control__state__pack(&message, (uint8_t *)start + sizeof header);
    header.version = htole64(STATE_FORMAT_VERSION);
    header.checksum = htole64(XXH3_64bits(start + sizeof header, length));
    memcpy(start, &header, sizeof header);
    file->length += sizeof header + length;
}

static bool decode_body(struct slice body, struct state *state) {
    Control__State *message = control__state__unpack(NULL, body.length, (const uint8_t *)body.data);
    if (!message) return false;
    state_clear(state, message->node);
    state->was_member = message->was_member;
    bool valid = (!message->topology || topology_decode(message->topology, &state->topology)) &&
                 vote_decode(message->vote, &state->vote) && state->vote.base == state->topology.version;
    control__state__free_unpacked(message, NULL);
    return valid;
}

const char *state_decode(struct slice file, struct state *state) {
    struct header header;
    if (file.length < sizeof header || memcmp(file.data, blank_header.magic, sizeof header.magic) != 0)
        return "it is not a Mayfly state file";
    memcpy(&header, file.data, sizeof header);
    if (le64toh(header.version) - 1 >= STATE_FORMAT_VERSION) return "a later release of Mayfly wrote it";
    struct slice body = slice_skip(file, sizeof header);
    if (le64toh(header.checksum) != XXH3_64bits(body.data, body.length) || !decode_body(body, state))
        return "it is damaged";
    return NULL;
}
