#include "replication/link.h"

#include "replication/wire.pb-c.h"

#include <assert.h>
#include <endian.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>

enum {
    NONCE_BYTES = 16,
    HANDSHAKE_MESSAGE_MAX = 256, /* All that a stranger can make us buffer or parse. */
    MESSAGE_MAX = 256 * 1024,    /* Above the largest topology. */
    LENT_PIECE_BYTES = 1024 * 1024,
    KEPT_INPUT_MAX = 1024 * 1024,
};

struct frame_lengths {
    uint32_t message, payload;
};

/* The last `withheld` bytes of the payload are left to send_lent. */
static void send_frame_start(struct link *link, struct slice message, struct slice payload, size_t withheld) {
    struct frame_lengths lengths = {htole32((uint32_t)message.length), htole32((uint32_t)payload.length)};
    payload.length -= withheld;
    struct slice parts[] = {{(const char *)&lengths, sizeof lengths}, message, payload};
    if (link->lent.length == 0) {
        link->endpoint->host->send(link->socket, parts, payload.length > 0 ? 3 : 2);
    } else {
        for (size_t i = 0; i < COUNT_OF(parts); i++) buffer_append(&link->behind, parts[i]);
    }
}

static void send_frame(struct link *link, struct slice message, struct slice payload) {
    send_frame_start(link, message, payload, 0);
}

/* A piece at a time, since the host copies what the network does not take. */
static void send_lent(void *owner) {
    struct link *link = owner;
    while (link->lent.length > 0 && link->socket->queued == 0 && !link->socket->failed) {
        struct slice piece = {link->lent.data, MIN(link->lent.length, LENT_PIECE_BYTES)};
        link->endpoint->host->send(link->socket, &piece, 1);
        link->lent = slice_skip(link->lent, piece.length);
    }
    if (link->lent.length > 0 || link->behind.length == 0) return;
    link->endpoint->host->send(link->socket, &(struct slice){link->behind.data, link->behind.length}, 1);
    buffer_release(&link->behind);
}

static void send_message(struct link *link, const ProtobufCMessage *message, struct slice payload,
                         bool lends) {
    if (link->state == LINK_CLOSED) return;
    uint8_t packed[MESSAGE_MAX];
    assert(protobuf_c_message_get_packed_size(message) <= sizeof packed);
    struct slice bytes = {(const char *)packed, protobuf_c_message_pack(message, packed)};
    send_frame_start(link, bytes, payload, lends ? payload.length : 0);
    if (!lends) return;
    link->lent = payload;
    send_lent(link);
}

void link_send(struct link *link, const ProtobufCMessage *message, struct slice payload) {
    send_message(link, message, payload, false);
}

void link_send_lent(struct link *link, const ProtobufCMessage *message, struct slice payload) {
    send_message(link, message, payload, payload.length > LENT_PIECE_BYTES && link->lent.length == 0);
}

static void end_handshake(struct link *link, enum link_state state) {
    link->state = state;
    buffer_release(&link->hellos);
    if (link->unproven_slot) *link->unproven_slot = NULL;
    link->unproven_slot = NULL;
}

void link_close(struct link *link, const char *problem) {
    if (link->state == LINK_CLOSED) return;
    end_handshake(link, LINK_CLOSED);
    link->problem = problem;
    link->lent.length = 0;
    buffer_release(&link->behind);
    link->endpoint->host->close(link->socket);
    if (!link->receiving) buffer_release(&link->input);
}

void link_close_if_silent(struct link *link, struct mono_time now, int64_t patience) {
    if (mono_since(now, link->heard_at) > patience) link_close(link, "it fell silent");
}

static void refuse_in_detail(struct link *link, const char *problem, const char *detail) {
    struct host *host = link->endpoint->host;
    if (host_may_warn(host, &link->endpoint->quiet_until)) {
        struct socket_facts facts =
            host->describe ? host->describe(link->socket) : (struct socket_facts){.peer_address = "?"};
        host_log(host, LOG_WARNING, "Dropped a connection %s %s: %s%s",
                 link->dialled ? "to the peer at" : "to the cluster port from", facts.peer_address, problem,
                 detail);
    }
    link_close(link, problem);
}

static void refuse(struct link *link, const char *problem) {
    refuse_in_detail(link, problem, "");
}

static void refuse_version(struct link *link, uint32_t version) {
    char detail[128];
    snprintf(detail, sizeof detail, " (%u, and this node %d). Upgrade %s: they cannot work together", version,
             LINK_PROTOCOL_VERSION, version < LINK_PROTOCOL_VERSION ? "that node" : "this node");
    refuse_in_detail(link, "it speaks another version of the peer protocol", detail);
}

static void send_hello(struct link *link) {
    const struct endpoint *endpoint = link->endpoint;
    uint8_t nonce[NONCE_BYTES];
    endpoint->host->fill_secret(endpoint->host, nonce, sizeof nonce);
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = LINK_PROTOCOL_VERSION;
    hello.cluster = endpoint->cluster;
    hello.predecessor = endpoint->predecessor;
    hello.node = endpoint->self.node;
    hello.incarnation = endpoint->self.incarnation;
    hello.nonce = (ProtobufCBinaryData){sizeof nonce, nonce};

    char *packed = buffer_reserve(&link->hellos, wire__hello__get_packed_size(&hello));
    size_t length = wire__hello__pack(&hello, (uint8_t *)packed);
    link->hellos.length += length;
    send_frame(link, (struct slice){packed, length}, SLICE(""));
}

/* The side is signed too, so that a proof cannot be reflected back. */
static void sign(struct link *link, bool as_dialler, uint8_t mac[SHA256_DIGEST_LENGTH]) {
    char *context = buffer_reserve(&link->hellos, 2);
    context[0] = (char)link->protocol->channel;
    context[1] = (char)as_dialler;
    struct slice secret = link->endpoint->secret;
    memory_or_abort(HMAC(EVP_sha256(), secret.data, (int)secret.length, (const uint8_t *)link->hellos.data,
                         link->hellos.length + 2, mac, NULL));
}

static void send_proof(struct link *link) {
    uint8_t mac[SHA256_DIGEST_LENGTH];
    sign(link, link->dialled, mac);
    Wire__Proof proof = WIRE__PROOF__INIT;
    proof.mac = (ProtobufCBinaryData){sizeof mac, mac};
    link_send(link, &proof.base, SLICE(""));
}

static void take_hello(struct link *link, const Wire__Hello *hello, struct slice packed) {
    buffer_append(&link->hellos, packed);
    if (!link->dialled) send_hello(link);
    if (hello->version != LINK_PROTOCOL_VERSION) {
        refuse_version(link, hello->version);
        return;
    }
    link->peer = (struct identity){hello->node, hello->incarnation};
    link->peer_cluster = hello->cluster;
    link->peer_predecessor = hello->predecessor;
    link->state = LINK_AWAITING_PROOF;
    /* The listener proves itself second, so a stranger gets nothing to guess the secret against. */
    if (link->dialled) send_proof(link);
}

/* After a recovery the old and the new cluster still talk, so that every node hears of it. */
static bool is_from_another_cluster(const struct link *link) {
    uint64_t ours = link->endpoint->cluster, theirs = link->peer_cluster;
    return ours && theirs && ours != theirs && ours != link->peer_predecessor &&
           theirs != link->endpoint->predecessor;
}

static void take_proof(struct link *link, const Wire__Proof *proof) {
    uint8_t expected[SHA256_DIGEST_LENGTH];
    sign(link, !link->dialled, expected);
    if (proof->mac.len != sizeof expected || CRYPTO_memcmp(proof->mac.data, expected, sizeof expected) != 0) {
        refuse(link, "its cluster-secret differs from ours");
        return;
    }
    if (!link->dialled) send_proof(link);
    if (is_from_another_cluster(link)) {
        refuse(link, "it belongs to another cluster");
    } else if (link->wanted_peer.node && !identity_equal(link->peer, link->wanted_peer)) {
        link_close(link, "another node, or a restarted one, answered at its address");
    } else {
        end_handshake(link, LINK_OPEN);
        if (link->protocol->opened) link->protocol->opened(link);
    }
}

static void take_frame(struct link *link, struct slice packed, struct slice payload) {
    const ProtobufCMessageDescriptor *expected = link->state == LINK_OPEN ? link->protocol->incoming
                                                 : link->state == LINK_AWAITING_HELLO
                                                     ? &wire__hello__descriptor
                                                     : &wire__proof__descriptor;
    void *message = protobuf_c_message_unpack(expected, NULL, packed.length, (const uint8_t *)packed.data);
    if (!message) {
        refuse(link, "it sent a malformed message");
        return;
    }
    if (link->state == LINK_OPEN) {
        const char *problem = link->protocol->received(link, message, payload);
        if (problem) link_close(link, problem);
    } else if (link->state == LINK_AWAITING_HELLO) {
        take_hello(link, message, packed);
    } else {
        take_proof(link, message);
    }
    protobuf_c_message_free_unpacked(message, NULL);
}

/* A handshake or an alert. No frame begins so: it would be longer than a Hello may be. */
static bool is_tls(struct slice bytes) {
    return bytes.length >= 2 && (bytes.data[0] == 22 || bytes.data[0] == 21) && bytes.data[1] == 3;
}

/* Returns what is left over. */
static struct slice take_frames(struct link *link, struct slice bytes) {
    if (link->state == LINK_AWAITING_HELLO && is_tls(bytes))
        refuse(link, "it speaks TLS, and this node does not; set tls-replication alike on both");
    struct frame_lengths lengths;
    while (link->state != LINK_CLOSED && bytes.length >= sizeof lengths) {
        memcpy(&lengths, bytes.data, sizeof lengths);
        size_t message = le32toh(lengths.message), payload = le32toh(lengths.payload);
        bool open = link->state == LINK_OPEN;
        if (message > (open ? MESSAGE_MAX : HANDSHAKE_MESSAGE_MAX) ||
            payload > (open ? link->protocol->payload_max : 0)) {
            refuse(link, "it sent an oversized frame");
            break;
        }
        struct slice body = slice_skip(bytes, sizeof lengths);
        if (body.length < message + payload) break;
        take_frame(link, (struct slice){body.data, message}, (struct slice){body.data + message, payload});
        bytes = slice_skip(body, message + payload);
    }
    return bytes;
}

static void on_received(void *owner, struct slice bytes) {
    struct link *link = owner;
    if (link->state == LINK_OPEN) link->heard_at = endpoint_now(link->endpoint);
    link->receiving = true;
    if (link->input.length == 0) {
        struct slice rest = take_frames(link, bytes);
        if (rest.length > 0) buffer_append(&link->input, rest);
    } else {
        buffer_append(&link->input, bytes);
        buffer_drop_front(&link->input,
                          link->input.length - take_frames(link, buffer_slice(&link->input)).length);
    }
    link->receiving = false;
    if (link->state == LINK_CLOSED || (link->input.length == 0 && link->input.capacity > KEPT_INPUT_MAX))
        buffer_release(&link->input);
}

static void on_ended(void *owner) {
    struct link *link = owner;
    if (link->dialled && link->state == LINK_AWAITING_PROOF) {
        refuse(link, "it did not accept our proof; is cluster-secret the same on both?");
    } else {
        link_close(link, link->state == LINK_OPEN ? "the connection closed" : "it could not be reached");
    }
}

static const struct socket_events link_events = {on_received, send_lent, on_ended};

static void begin(struct link *link, struct endpoint *endpoint, const struct link_protocol *protocol) {
    assert(link->state == LINK_CLOSED && !link->receiving);
    *link = (struct link){.state = LINK_AWAITING_HELLO,
                          .heard_at = endpoint_now(endpoint),
                          .endpoint = endpoint,
                          .protocol = protocol,
                          .hellos.memory = endpoint->memory,
                          .behind.memory = endpoint->memory,
                          .input.memory = endpoint->memory};
}

void link_dial(struct link *link, struct endpoint *endpoint, const struct link_protocol *protocol,
               const struct address *address) {
    begin(link, endpoint, protocol);
    link->dialled = true;
    link->socket =
        endpoint->host->dial(endpoint->host, address->host, address->cluster_port, &link_events, link);
    char channel = (char)protocol->channel;
    endpoint->host->send(link->socket, &(struct slice){&channel, 1}, 1);
    if (endpoint->host->secure) endpoint->host->secure(link->socket, PORT_FOR_PEERS, address->host);
    send_hello(link);
}

void link_dial_peer(struct link *link, struct endpoint *endpoint, const struct link_protocol *protocol,
                    const struct address *address, struct identity peer) {
    link_dial(link, endpoint, protocol, address);
    link->wanted_peer = peer;
}

void link_accept(struct link *link, struct endpoint *endpoint, const struct link_protocol *protocol,
                 struct socket *socket) {
    begin(link, endpoint, protocol);
    link->socket = socket;
    socket->events = &link_events;
    socket->owner = link;
    struct link **slot = &endpoint->unproven[endpoint->next_unproven++ % UNPROVEN_MAX];
    if (*slot) refuse(*slot, "too many are waiting to prove themselves");
    *slot = link;
    link->unproven_slot = slot;
}

bool redial_is_due(struct redial *redial, const struct endpoint *endpoint, struct mono_time now) {
    if (mono_before(now, redial->at)) return false;
    redial->delay = MIN(2 * redial->delay + MILLISECOND, 2 * heartbeat_interval(endpoint));
    redial->at = mono_add(now, redial->delay);
    return true;
}

struct address_text endpoint_name(const struct endpoint *endpoint, uint64_t node) {
    return endpoint->name_node ? endpoint->name_node(endpoint, node) : (struct address_text){"a node"};
}
