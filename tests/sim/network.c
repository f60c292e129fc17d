#include "tests/sim/network.h"

#include "tests/sim/array.h"
#include "tests/sim/sim.h"

enum {
    SEGMENT_MAX = 16 * 1024,
    READ_MAX = 64 * 1024
};

struct segment_in_flight {
    enum segment_kind {
        OPEN,
        DATA,
        FINISH,
        RESET
    } kind;
    size_t length;
    int64_t arrives_at;
};

static struct sim *sim_of(const struct end *end) {
    return end->connection->sim;
}

static size_t lanes_size(const struct sim *sim) {
    return (sim->capacity + 1) * (sim->capacity + 1) * sizeof(struct lane);
}

static struct lane *lane_between(const struct sim *sim, size_t from, size_t to) {
    return &sim->network.lanes[MIN(from, sim->capacity) * (sim->capacity + 1) + MIN(to, sim->capacity)];
}

static struct lane *lane_to(const struct end *end) {
    return lane_between(sim_of(end), end->peer->site, end->site);
}

static struct connection *connection_at(const struct list *sibling) {
    return CONTAINER_OF(sibling, struct connection, sibling);
}

static struct segment_in_flight *first_segment(const struct end *end) {
    return end->segments.length > 0 ? ARRAY_ITEMS(&end->segments, struct segment_in_flight) : NULL;
}

static bool is_finished(const struct end *end) {
    return end->closed && end->peer->closed;
}

static void expect_arrival(struct end *end) {
    if (is_finished(end) || !first_segment(end)) return;
    int64_t blocked_until = MAX(lane_to(end)->cut_until, end->stalled_until);
    events_arm_by(&sim_of(end)->events, &end->arrival, MAX(first_segment(end)->arrives_at, blocked_until));
}

static void transmit(struct end *to, enum segment_kind kind, size_t length) {
    struct sim *sim = sim_of(to);
    const struct lane *lane = lane_to(to);
    int64_t transit = sim_between(sim, sim->network.latency / 2, sim->network.latency), occupies = 0;
    if (sim_now(sim) < lane->slow_until) {
        transit += lane->delay;
        if (lane->bytes_per_second) occupies = (int64_t)length * SECOND / lane->bytes_per_second;
    }
    to->last_arrival = MAX(to->last_arrival, sim_now(sim) + transit) + occupies;
    struct segment_in_flight segment = {kind, length, to->last_arrival};
    array_push(&to->segments, &segment, sizeof segment);
    expect_arrival(to);
}

static void announce(struct end *end) {
    if (!end->loop || !(end->readable || end->owes_accept || end->owes_drained || end->owes_ended)) return;
    if (list_is_empty(&end->ready_link)) list_append(&end->loop->ready, &end->ready_link);
    loop_wake(end->loop);
}

static void update_queued(struct end *sender) {
    size_t unread = sender->peer->bytes.length - sender->peer->taken, window = sim_of(sender)->network.window;
    size_t queued = unread > window ? unread - window : 0;
    bool drained = sender->socket.queued > 0 && queued == 0;
    sender->socket.queued = queued;
    sender->owes_drained |= drained;
    if (drained) announce(sender);
}

static void lose_in_flight(struct end *to) {
    const struct segment_in_flight *first = first_segment(to);
    to->segments.length = first && first->kind == OPEN ? sizeof *first : 0;
    to->bytes.length = to->taken + to->readable;
}

static void shut(struct end *end) {
    end->closed = true;
    network_hand_over(end, NULL);
    /* It is freed from its timer, since its owner may be in the middle of reading it. */
    if (is_finished(end)) events_arm(&sim_of(end)->events, &end->arrival, 0);
}

static void arrive(struct end *end, struct segment_in_flight segment) {
    struct sim *sim = sim_of(end);
    if (segment.kind == OPEN && !end->closed) {
        end->loop = machine_listener(&sim->machines[end->site], end->connection->port);
        end->owes_accept = true;
        if (!end->loop) shut(end);
    }
    if (end->closed) {
        if (segment.kind <= DATA && !end->has_reset) transmit(end->peer, RESET, 0);
        end->has_reset = true;
        return;
    }
    end->readable += segment.length;
    end->owes_ended |= segment.kind >= FINISH;
    end->socket.failed |= segment.kind == RESET;
}

static void free_connection(struct connection *connection) {
    struct end *ends[] = {&connection->dialler, &connection->listener};
    for (size_t i = 0; i < 2; i++) {
        events_cancel(&connection->sim->events, &ends[i]->arrival);
        buffer_release(&ends[i]->segments);
        buffer_release(&ends[i]->bytes);
    }
    list_remove(&connection->sibling);
    memory_free(&connection->sim->memory, connection, sizeof *connection);
}

static void on_arrival(struct timer *timer) {
    struct end *end = CONTAINER_OF(timer, struct end, arrival);
    if (is_finished(end)) {
        free_connection(end->connection);
        return;
    }
    int64_t now = sim_now(sim_of(end));
    bool is_blocked = now < MAX(lane_to(end)->cut_until, end->stalled_until);
    while (!is_blocked && first_segment(end) && first_segment(end)->arrives_at <= now) {
        arrive(end, *first_segment(end));
        buffer_drop_front(&end->segments, sizeof(struct segment_in_flight));
    }
    expect_arrival(end);
    announce(end);
}

static void init_end(struct end *end, struct connection *connection, struct end *peer, size_t site) {
    struct memory *memory = &connection->sim->memory;
    *end = (struct end){.connection = connection,
                        .peer = peer,
                        .site = site,
                        .arrival.fire = on_arrival,
                        .segments.memory = memory,
                        .bytes.memory = memory};
    list_init(&end->ready_link);
}

struct socket *network_dial(struct host *host, const char *name, uint16_t port,
                            const struct socket_events *events, void *owner) {
    struct loop *loop = CONTAINER_OF(host, struct loop, host);
    struct sim *sim = loop->sim;
    size_t from = loop->machine ? loop->machine->index : CLIENT_SITE, to = 0;
    while (to < sim->machine_count && strcmp(sim->machines[to].address.host, name) != 0) to++;
    bool resolves = to < sim->machine_count;

    struct connection *connection = memory_allocate(&sim->memory, sizeof *connection);
    *connection = (struct connection){.sim = sim, .port = port};
    list_append(&sim->network.connections, &connection->sibling);
    init_end(&connection->dialler, connection, &connection->listener, from);
    init_end(&connection->listener, connection, &connection->dialler, resolves ? to : from);
    connection->dialler.socket = (struct socket){events, owner};
    connection->dialler.loop = loop;
    connection->listener.closed = !resolves;
    loop->dialled_at = sim_now(sim);
    transmit(&connection->listener, OPEN, 0);
    return &connection->dialler.socket;
}

static void count_traffic(struct loop *loop, size_t length) {
    if (!loop) return;
    loop->traffic.messages++;
    loop->traffic.bytes += length;
}

void network_send(struct socket *socket, const struct slice *parts, size_t count) {
    struct end *end = end_of(socket), *to = end->peer;
    assert(!end->closed);
    if (socket->failed || end->connection->severed) return;
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_append(&to->bytes, parts[i]);
        length += parts[i].length;
    }
    count_traffic(end->loop, length);
    count_traffic(to->loop, length);
    if (length >= SEGMENT_MAX && end->loop) end->loop->idle_turns = 0;
    while (length > 0) {
        size_t part = MIN(length, SEGMENT_MAX);
        if (sim_one_in(sim_of(end), 16)) part = (size_t)sim_between(sim_of(end), 1, (int64_t)part);
        transmit(to, DATA, part);
        length -= part;
    }
    update_queued(end);
}

static void drop_queued(struct end *sender) {
    struct end *to = sender->peer;
    size_t left = sender->socket.queued;
    for (size_t i = ARRAY_COUNT(&to->segments, struct segment_in_flight); i-- > 0 && left > 0;) {
        size_t *length = &first_segment(to)[i].length, dropped = MIN(*length, left);
        *length -= dropped;
        to->bytes.length -= dropped;
        left -= dropped;
    }
}

void network_close(struct socket *socket) {
    struct end *end = end_of(socket);
    if (end->closed) return; /* By a crash, and the node is only being freed. */
    drop_queued(end);
    transmit(end->peer, FINISH, 0);
    shut(end);
}

static void read_some(struct end *end) {
    size_t length = MIN(end->readable, end->read_limit ? end->read_limit : READ_MAX);
    struct slice bytes = {end->bytes.data + end->taken, length};
    end->taken += length;
    end->readable -= length;
    end->socket.events->received(end->socket.owner, bytes);
    if (2 * end->taken >= end->bytes.length) {
        buffer_drop_front(&end->bytes, end->taken);
        end->taken = 0;
    }
    update_queued(end->peer);
}

void network_poll(struct end *end) {
    struct loop *loop = end->loop;
    struct socket *socket = &end->socket;
    list_remove(&end->ready_link);
    if (end->owes_accept) loop->duties.accept(loop->machine, end);
    end->owes_accept = false;
    while (end->loop == loop && end->readable > 0) read_some(end);
    if (end->loop != loop) return;
    if (end->owes_drained && socket->queued == 0 && socket->events->drained)
        socket->events->drained(socket->owner);
    if (end->owes_ended && end->loop == loop) socket->events->ended(socket->owner);
    end->owes_drained = end->owes_ended = false;
}

void network_hand_over(struct end *end, struct loop *loop) {
    list_remove(&end->ready_link);
    end->loop = loop;
    announce(end);
}

void network_sever(struct connection *connection) {
    if (connection->severed || connection->dialler.closed || connection->listener.closed) return;
    connection->severed = true;
    lose_in_flight(&connection->dialler);
    lose_in_flight(&connection->listener);
    transmit(&connection->listener, RESET, 0);
    /* A client hears only once the server has closed, so it knows that its commands can no longer run. */
    if (connection->dialler.site != CLIENT_SITE) transmit(&connection->dialler, RESET, 0);
}

static void abandon(struct end *end, bool silently) {
    if (end->closed) return;
    if (silently && end->peer->site != CLIENT_SITE) {
        lose_in_flight(end->peer);
        shut(end);
    } else {
        network_close(&end->socket);
    }
}

void network_abandon(struct sim *sim, size_t site, bool silently) {
    LIST_EACH(sibling, &sim->network.connections) {
        struct connection *connection = connection_at(sibling);
        if (connection->dialler.site == site) abandon(&connection->dialler, silently);
        if (connection->listener.site == site) abandon(&connection->listener, silently);
    }
}

void network_cut(struct sim *sim, size_t from, size_t to, int64_t duration) {
    struct lane *lane = lane_between(sim, from, to);
    lane->cut_until = MAX(lane->cut_until, sim_now(sim) + duration);
}

void network_separate(struct sim *sim, size_t one, size_t other, int64_t duration) {
    network_cut(sim, one, other, duration);
    network_cut(sim, other, one, duration);
}

void network_reunite(struct sim *sim, size_t one, size_t other) {
    lane_between(sim, one, other)->cut_until = lane_between(sim, other, one)->cut_until = 0;
    LIST_EACH(sibling, &sim->network.connections) {
        expect_arrival(&connection_at(sibling)->dialler);
        expect_arrival(&connection_at(sibling)->listener);
    }
}

void network_isolate(struct sim *sim, size_t site, int64_t duration) {
    for (size_t other = 0; other < sim->machine_count; other++)
        if (other != site) network_separate(sim, site, other, duration);
}

void network_slow(struct sim *sim, size_t from, size_t to, int64_t delay, int64_t bytes_per_second,
                  int64_t duration) {
    struct lane *lane = lane_between(sim, from, to);
    *lane = (struct lane){lane->cut_until, sim_now(sim) + duration, delay, bytes_per_second};
}

void network_heal(struct sim *sim) {
    memset(sim->network.lanes, 0, lanes_size(sim));
    LIST_EACH(sibling, &sim->network.connections) {
        struct connection *connection = connection_at(sibling);
        connection->dialler.stalled_until = connection->listener.stalled_until = 0;
        expect_arrival(&connection->dialler);
        expect_arrival(&connection->listener);
    }
}

void network_init(struct sim *sim) {
    sim->network = (struct network){.latency = 200, .window = 256 * KIB};
    sim->network.lanes = memory_allocate(&sim->memory, lanes_size(sim));
    list_init(&sim->network.connections);
}

void network_destroy(struct sim *sim) {
    LIST_EACH(sibling, &sim->network.connections) free_connection(connection_at(sibling));
    memory_free(&sim->memory, sim->network.lanes, lanes_size(sim));
}
