/* Nothing that a peer sends may crash a node, hang it, leak its memory, or leave it a state file that it
 * cannot open. The input is a script, played against both loops of one real node: peers call and are dialled,
 * with or without a handshake, and send forged messages or raw bytes, while time passes and a client writes.
 * Its first byte picks how the node begins: unfounded, or in a sharded cluster with a move under way. */
#include "cluster/control.pb-c.h"
#include "cluster/sharding.h"
#include "keyspace/base/pack.h"
#include "node/config/load.h"
#include "node/node.h"
#include "replication/wire.pb-c.h"
#include "tests/fuzz/forge.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/spare_chunks.h"
#include "tests/unit/replication/fake_host.h"

#include <stdio.h>
#include <xxhash.h>

enum {
    SELF = 1, /* Node n's cluster port is n, and a peer's incarnation is n too. */
    NODES = 3,
    CLUSTER = 77,
    CONNECTIONS_MAX = 8,
    STEPS_MAX = 100,
};

/* A peer's end of a connection. Its own link does no more than the handshake. */
struct connection {
    struct fake_socket *socket; /* The node's. */
    struct link *link;          /* The node's, while the socket is open. */
};

static struct world {
    struct fake_host fake;
    struct storage storage;
    bool is_saving;
    struct node *node;
    struct cluster *cluster;
    struct connection connections[CONNECTIONS_MAX];
    struct connection *speaker;
    struct forge forge;
    uint64_t named_node; /* The latest in the message being forged. */
    size_t runs_named;   /* Likewise. */
    struct buffer payload;
} world;

static uint64_t incarnation_of(uint64_t node) {
    return node == SELF ? world.cluster->endpoint.self.incarnation : node;
}

static uint64_t hint_offset(void) {
    struct link *link = world.speaker->link;
    const struct replica *replica = world.node->role.replica;
    if (link->protocol->incoming == &wire__upstream__descriptor)
        return CONTAINER_OF(link, struct feed, link)->sent;
    if (world.node->migration.intake) return world.node->migration.intake->latest.received;
    return replica && replica->state == REPLICA_LOADING ? replica->loaded_bytes
                                                        : world.node->copy.backlog.end;
}

static size_t hint_count(struct forge *forge, const char *field) {
    (void)forge;
    size_t shards = MAX(world.cluster->consensus.state.topology.shard_count, 1);
    if (strcmp(field, "members") == 0) return NODES;
    if (strcmp(field, "replicas") == 0) return NODES - 1;
    if (strcmp(field, "shards") == 0) return shards;
    if (strcmp(field, "runs") == 0) return shards > 1 ? shards : 0;
    return strcmp(field, "clock") == 0 || strcmp(field, "value") == 0;
}

/* An intake accepts only readings that answer a question of its own. */
static struct mono_time hint_asked_at(void) {
    const struct intake *intake = world.node->migration.intake;
    return intake && world.speaker->link == &intake->link ? intake->acked_at : world.fake.now;
}

static uint64_t hint(struct forge *forge, const char *field) {
    (void)forge;
    const struct topology *topology = &world.cluster->consensus.state.topology;
    struct ballot ballot = world.cluster->consensus.round.proposal.ballot;
    const struct {
        const char *field;
        uint64_t value;
    } hints[] = {
        {"cluster", topology->cluster ? topology->cluster : CLUSTER},
        {"version", topology->version + 1},
        {"follows", topology->version},
        {"epoch", MAX(topology->shards[0].epoch, 1)},
        {"history", world.node->copy.history},
        {"id", world.named_node % NODES + 1},
        {"node", world.named_node % NODES + 1},
        {"incarnation", incarnation_of(world.named_node)},
        {"round", ballot.round},
        {"proposer", ballot.proposer},
        {"founders", founders_digest(&world.cluster->options.founders)},
        {"asked_at", (uint64_t)hint_asked_at().us},
        {"shard_us", (uint64_t)world.fake.now.us},
        {"granted_us", SECOND},
        {"offset", hint_offset()},
        {"checksum", XXH3_64bits(world.payload.data, world.payload.length)},
        {"runs", (world.runs_named * SLOT_COUNT / 2) << 16 | world.runs_named},
        {"move", topology->shards[0].move.id},
        {"last_slot", SLOT_COUNT / 2 - 1},
        {"target", 1},
        {"voter", true},
        {"working", true},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (strcmp(field, hints[i].field) == 0) return hints[i].value;
    return 0;
}

static void chose(struct forge *forge, const char *field, uint64_t number) {
    (void)forge;
    if (strcmp(field, "id") == 0 || strcmp(field, "node") == 0) world.named_node = number;
    world.runs_named += strcmp(field, "runs") == 0;
}

static struct slice hint_text(struct forge *forge, const char *field) {
    (void)forge;
    static char address[sizeof "node255:9@255"];
    if (strcmp(field, "address") != 0) return SLICE("maxmemory 10mb\nwrite-ack async\n");
    snprintf(address, sizeof address, "node%d:9@%d", (uint8_t)world.named_node, (uint8_t)world.named_node);
    return slice_of(address);
}

/* Words as long as names, numbers and stream IDs are. */
static struct slice forge_pack(struct buffer *pack) {
    static const size_t lengths[] = {0, 1, 8, 16};
    for (size_t count = forge_byte(&world.forge) % 16; count > 0; count--) {
        uint8_t byte = forge_byte(&world.forge);
        char word[16];
        pack_append(pack, (struct slice){memset(word, byte, sizeof word), lengths[byte % COUNT_OF(lengths)]});
    }
    return buffer_slice(pack);
}

/* tests/fuzz/replay.c covers malformed records. */
static void forge_change(void) {
    struct forge *forge = &world.forge;
    struct change change = {forge_byte(forge) % CHANGE_KINDS, .key.database = forge_byte(forge) % 3};
    change.key.name = forge_bytes(forge, 1);
    struct buffer pack = {.memory = &world.fake.memory};
    change.value = change_is_edit(change.kind) ? forge_pack(&pack) : forge_bytes(forge, 1);
    change.number = forge_byte(forge);
    if (change.number > INT8_MAX && change.kind != CHANGE_SETRANGE)
        change.number = INT64_MAX - change.number % 4;
    change_encode(&world.payload, &change);
    buffer_release(&pack);
}

static void send_message(struct connection *connection) {
    world.speaker = connection;
    world.named_node = world.runs_named = 0;
    world.payload.length = 0;
    if (connection->link->protocol->payload_max > 0)
        for (size_t count = forge_byte(&world.forge) % 4; count > 0; count--) forge_change();
    uint32_t lengths[2] = {0};
    struct buffer frame = {.memory = &world.fake.memory};
    buffer_append(&frame, (struct slice){(const char *)lengths, sizeof lengths});
    forge_message(&world.forge, connection->link->protocol->incoming, &frame);
    lengths[0] = htole32((uint32_t)(frame.length - sizeof lengths));
    lengths[1] = htole32((uint32_t)world.payload.length);
    memcpy(frame.data, lengths, sizeof lengths);
    buffer_append(&frame, buffer_slice(&world.payload));
    fake_receive(connection->socket, buffer_slice(&frame));
    buffer_release(&frame);
}

static const char *ignore_message(struct link *link, const void *message, struct slice payload) {
    (void)link, (void)message, (void)payload;
    return NULL;
}

/* The peer's own link lasts only for this. Afterwards the script speaks for it. */
static void shake_hands(struct fake_socket *socket, uint64_t node) {
    const struct link *theirs = socket->socket.owner;
    struct link_protocol protocol = *theirs->protocol;
    protocol.opened = NULL;
    protocol.received = ignore_message;
    if (protocol.channel == CHANNEL_REPLICATION) protocol.incoming = &wire__upstream__descriptor;
    struct endpoint endpoint = {&world.fake.host, &world.fake.memory, world.cluster->endpoint.secret,
                                .self = {node, incarnation_of(node)}};
    struct link link = {0};
    if (theirs->dialled) {
        fake_take_channel(socket);
        link_accept(&link, &endpoint, &protocol, &fake_socket_open(&world.fake)->socket);
    } else {
        link_dial(&link, &endpoint, &protocol, &(struct address){0});
        fake_take_channel(fake_socket_of(link.socket));
    }
    fake_converse(socket, fake_socket_of(link.socket));
    link_close(&link, "the handshake is over");
}

static void attach(struct connection *connection, struct fake_socket *socket, uint64_t node) {
    if (socket->closed) return;
    *connection = (struct connection){socket, socket->socket.owner};
    if (node > 0) shake_hands(socket, node);
}

static void call(struct connection *connection, enum channel channel, uint64_t node) {
    struct fake_socket *socket = fake_socket_open(&world.fake);
    if (channel == CHANNEL_CONTROL) {
        cluster_accept(world.cluster, &socket->socket);
    } else {
        role_accept_replica(world.node, &socket->socket);
    }
    attach(connection, socket, node);
}

static void answer(struct connection *connection, enum channel channel, uint16_t port, uint64_t node) {
    LIST_EACH(sibling, &world.fake.sockets) {
        struct fake_socket *socket = CONTAINER_OF(sibling, struct fake_socket, sibling);
        const struct link *link = socket->socket.owner;
        if (!socket->closed && socket->port == port && link->state == LINK_AWAITING_HELLO &&
            link->protocol->channel == channel) {
            attach(connection, socket, node);
            return;
        }
    }
}

static void write_as_client(void) {
    struct keyspace *keyspace = &world.node->copy.keyspace;
    if (gate_check(world.node, WRITES) != VERDICT_RUN) return;
    struct item item;
    keyspace_find(keyspace, keyspace_key(keyspace, 0, forge_bytes(&world.forge, 1)), ACCESS_WRITE, &item);
    keyspace_set(keyspace, &item, SLICE("value"), (struct shard_time){0}, CAUSE_COMMAND);
    node_end_unit(world.node);
}

static void save(struct storage *storage, struct slice file) {
    (void)storage;
    const char *problem = state_decode(file, &(struct state){0});
    assert(!problem && !world.is_saving);
    world.is_saving = true;
}

static void step_both_loops(void) {
    for (size_t turn = 0; turn < 2; turn++) {
        if (world.node->role.report_is_new) world.cluster->report = world.node->role.report;
        world.node->role.report_is_new = false;
        cluster_step(world.cluster);
        if (world.cluster->mandate.serial != world.node->role.mandate.serial)
            role_obey(world.node, &world.cluster->mandate);
        node_step(world.node);
    }
}

enum action {
    SEND_MESSAGE,
    SEND_BYTES,
    HANG_UP,
    CALL,
    ANSWER,
    WAIT,
    FINISH_SAVE,
    WRITE,
    ACTIONS,
};

/* One byte: | no step afterwards: 1 | replication: 1 | connection: 3 | action: 3 | */
static void play_action(void) {
    struct forge *forge = &world.forge;
    uint8_t byte = forge_byte(forge);
    struct connection *connection = &world.connections[byte / ACTIONS % CONNECTIONS_MAX];
    enum channel channel = byte & 0x40 ? CHANNEL_REPLICATION : CHANNEL_CONTROL;
    bool is_open = connection->socket && !connection->socket->closed;
    switch (byte % ACTIONS) {
    case SEND_MESSAGE:
        if (is_open) send_message(connection);
        break;
    case SEND_BYTES:
        if (is_open) fake_receive(connection->socket, forge_bytes(forge, forge_byte(forge)));
        break;
    case HANG_UP:
        if (is_open) connection->socket->socket.events->ended(connection->link);
        break;
    case CALL: call(connection, channel, forge_byte(forge)); break; /* Node 0 skips the handshake. */
    case ANSWER: {
        uint8_t port = forge_byte(forge);
        if (port > 0) answer(connection, channel, port, forge_number(forge, port));
        break;
    }
    case WAIT: world.fake.now.us += MILLISECOND << forge_byte(forge) % 16; break;
    case FINISH_SAVE:
        if (world.is_saving) cluster_saved(world.cluster, channel == CHANNEL_CONTROL);
        world.is_saving = false;
        break;
    default: write_as_client();
    }
    if (!(byte & 0x80)) step_both_loops();
}

enum opening {
    UNFOUNDED,
    AS_SOURCE,
    AS_TARGET,
    AS_SOURCES_REPLICA,
    OPENINGS,
};

/* Shard 0 has this node and node 2, and shard 1 has node 3. One of them is moving all its slots. */
static void enter_sharded_cluster(enum opening opening) {
    static struct topology topology;
    topology_clear(&topology);
    topology.cluster = CLUSTER;
    uint64_t incarnations[NODES];
    for (size_t i = 0; i < NODES; i++) {
        static const uint16_t nodes[NODES] = {SELF, 3, 2}; /* They are dealt to the shards in turn. */
        struct member *member = &topology.members[topology.member_count++];
        *member = (struct member){nodes[i], {"", 9, nodes[i]}, true, world.cluster->options.traits};
        snprintf(member->address.host, sizeof member->address.host, "node%d", nodes[i]);
        incarnations[i] = incarnation_of(nodes[i]);
    }
    sharding_found(&topology, 2, incarnations);
    struct shard *own = &topology.shards[0];
    if (opening == AS_SOURCES_REPLICA) {
        own->replicas[0] = own->primary;
        own->primary = (struct identity){2, incarnation_of(2)};
    } else {
        own->replica_count = 0;
    }
    uint16_t source = opening == AS_TARGET;
    const char *problem = sharding_begin_move(&topology, source, sharding_run(&topology, source), !source);
    assert(!problem);
    topology.version++;
    cluster_learn(world.cluster, &topology, false);
}

static void start_node(enum opening opening) {
    struct config config;
    config_set_defaults(&config);
    struct buffer problem = {.memory = &world.fake.memory};
    struct slice text = SLICE("databases 2\nport 9\npeers node1:9@1,node2:9@2,node3:9@3\n");
    bool loaded = config_load_text(&config, text, "settings", &problem);
    assert(loaded);
    config.cluster_enabled = opening != UNFOUNDED;
    world.node = node_create(&(struct node_options){&world.fake.host, spare_chunk_source()}, &config);
    struct cluster_options options = node_cluster_options(world.node);
    world.cluster = cluster_create(&world.fake.host, &world.storage, &options, &(struct state){.node = SELF});
    if (opening != UNFOUNDED) enter_sharded_cluster(opening);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    world = (struct world){.storage = {save},
                           .forge = {{(const char *)data, size}, hint, hint_count, chose, hint_text},
                           .payload.memory = &world.fake.memory};
    fake_host_init(&world.fake, 1);
    start_node(forge_byte(&world.forge) % OPENINGS);
    step_both_loops();
    for (size_t step = 0; step < STEPS_MAX && world.forge.input.length > 0; step++) play_action();
    cluster_destroy(world.cluster);
    node_destroy(world.node);
    buffer_release(&world.payload);
    fake_host_destroy(&world.fake);
    return 0;
}
