#include "replication/link.h"

#include "replication/wire.pb-c.h"
#include "tests/unit/replication/fake_host.h"
#include "tests/unit/support.h"

#include <endian.h>

enum {
    PAYLOAD_MAX = 5000,
    FRAME_HEADER = 8,
    CLUSTER = 77
};

struct side {
    struct endpoint endpoint;
    struct link link;
    struct fake_socket *socket;
    size_t openings;
    uint64_t messages;
    struct buffer payloads;
};

static struct fake_host fake;
static struct side dialler, listener;

static void on_opened(struct link *link) {
    CONTAINER_OF(link, struct side, link)->openings++;
}

static const char *on_message(struct link *link, const void *message, struct slice payload) {
    struct side *side = CONTAINER_OF(link, struct side, link);
    assert_int_equal(((const Wire__Loaded *)message)->offset, side->messages++);
    buffer_append(&side->payloads, payload);
    return NULL;
}

static const struct link_protocol protocol = {CHANNEL_REPLICATION, &wire__loaded__descriptor, PAYLOAD_MAX,
                                              on_opened, on_message};

static void init_side(struct side *side, struct identity self) {
    *side = (struct side){{&fake.host, &fake.memory, SLICE("secret"), CLUSTER, self, SECOND},
                          .payloads.memory = &fake.memory};
}

static void begin(void) {
    fake_host_init(&fake, 1);
    init_side(&dialler, (struct identity){1, 10});
    init_side(&listener, (struct identity){2, 20});
}

static void finish(void) {
    link_close(&dialler.link, "the test ended");
    link_close(&listener.link, "the test ended");
    buffer_release(&dialler.payloads);
    buffer_release(&listener.payloads);
    fake_host_destroy(&fake);
}

static void dial(void) {
    link_dial(&dialler.link, &dialler.endpoint, &protocol, &(struct address){"peer", 1, 2});
    dialler.socket = fake_socket_of(dialler.link.socket);
    assert_int_equal(dialler.socket->port, 2);
    assert_int_equal(fake_take_channel(dialler.socket), CHANNEL_REPLICATION);
}

static void accept_call(const struct link_protocol *spoken) {
    listener.socket = fake_socket_open(&fake);
    link_accept(&listener.link, &listener.endpoint, spoken, &listener.socket->socket);
}

static void shake_hands(void) {
    dial();
    accept_call(&protocol);
    fake_converse(dialler.socket, listener.socket);
}

/* Afterwards the dialler's proof is waiting on its socket. */
static void exchange_hellos(void) {
    dial();
    accept_call(&protocol);
    fake_carry(dialler.socket, listener.socket, SIZE_MAX);
    fake_carry(listener.socket, dialler.socket, SIZE_MAX);
}

static void assert_refused(const struct side *side, const char *problem) {
    assert_int_equal(side->link.state, LINK_CLOSED);
    assert_true(side->socket->closed);
    assert_slice_contains(slice_of(side->link.problem), problem);
}

static void send_numbered(uint64_t number, struct slice payload) {
    Wire__Loaded message = WIRE__LOADED__INIT;
    message.offset = number;
    link_send(&dialler.link, &message.base, payload);
}

static void announce_frame(uint32_t message, uint32_t payload) {
    uint32_t lengths[] = {htole32(message), htole32(payload)};
    fake_receive(listener.socket, (struct slice){(const char *)lengths, sizeof lengths});
}

TEST(a_handshake_tells_each_side_who_the_other_is) {
    begin();
    shake_hands();
    assert_int_equal(dialler.openings, 1);
    assert_int_equal(listener.openings, 1);
    assert_true(identity_equal(dialler.link.peer, listener.endpoint.self));
    assert_true(identity_equal(listener.link.peer, dialler.endpoint.self));
    assert_int_equal(fake.warnings, 0);
    finish();
}

TEST(a_link_to_one_incarnation_does_not_open_to_another) {
    begin();
    link_dial_peer(&dialler.link, &dialler.endpoint, &protocol, &(struct address){"peer", 1, 2},
                   (struct identity){2, 19});
    dialler.socket = fake_socket_of(dialler.link.socket);
    fake_take_channel(dialler.socket);
    accept_call(&protocol);
    fake_converse(dialler.socket, listener.socket);
    assert_refused(&dialler, "a restarted one");
    assert_int_equal(dialler.openings, 0);
    finish();
}

TEST(bytes_may_be_split_anywhere) {
    struct random random = seeded_random();
    for (size_t largest_piece = 1; largest_piece < 50000; largest_piece += 1 + largest_piece / 4) {
        begin();
        dial();
        accept_call(&protocol);
        while (fake_carry(dialler.socket, listener.socket, 1 + random_below(&random, largest_piece)) +
               fake_carry(listener.socket, dialler.socket, 1 + random_below(&random, largest_piece)))
            continue;
        for (uint64_t number = 0; number < 10; number++) {
            char bytes[PAYLOAD_MAX];
            struct slice payload =
                random_bytes(&random, bytes, one_in(&random, 3) ? 0 : random_below(&random, PAYLOAD_MAX + 1));
            send_numbered(number, payload);
            buffer_append(&dialler.payloads, payload);
        }
        while (fake_carry(dialler.socket, listener.socket, 1 + random_below(&random, largest_piece)))
            continue;
        assert_int_equal(listener.messages, 10);
        assert_slice_equal(buffer_slice(&listener.payloads), buffer_slice(&dialler.payloads));
        finish();
    }
}

TEST(a_caller_with_the_wrong_secret_gets_no_proof_to_guess_against) {
    begin();
    dialler.endpoint.secret = SLICE("guess");
    exchange_hellos();
    fake_carry(dialler.socket, listener.socket, SIZE_MAX);
    assert_refused(&listener, "cluster-secret");
    assert_int_equal(listener.socket->sent.length, 0);

    dialler.socket->socket.events->ended(&dialler.link);
    assert_refused(&dialler, "cluster-secret");
    assert_int_equal(dialler.openings + listener.openings, 0);
    finish();
}

TEST(a_proof_cannot_be_reflected) {
    begin();
    exchange_hellos();
    char proof[100];
    size_t length = dialler.socket->sent.length;
    assert_in_range(length, FRAME_HEADER + 1, sizeof proof);
    memcpy(proof, dialler.socket->sent.data, length);
    fake_receive(dialler.socket, (struct slice){proof, length});
    assert_refused(&dialler, "cluster-secret");
    finish();
}

TEST(a_recorded_handshake_cannot_be_replayed) {
    begin();
    struct buffer *recording = &dialler.payloads;
    dial();
    accept_call(&protocol);
    while (dialler.socket->sent.length > 0) {
        buffer_append(recording, buffer_slice(&dialler.socket->sent));
        fake_carry(dialler.socket, listener.socket, SIZE_MAX);
        fake_carry(listener.socket, dialler.socket, SIZE_MAX);
    }
    assert_int_equal(listener.link.state, LINK_OPEN);
    link_close(&listener.link, "it is recorded");

    accept_call(&protocol);
    fake_receive(listener.socket, buffer_slice(recording));
    assert_refused(&listener, "cluster-secret");
    finish();
}

TEST(a_proof_is_good_for_one_channel_only) {
    begin();
    struct link_protocol control = protocol;
    control.channel = CHANNEL_CONTROL;
    dial();
    accept_call(&control);
    fake_converse(dialler.socket, listener.socket);
    assert_refused(&listener, "cluster-secret");
    finish();
}

TEST(no_bit_of_a_hello_can_be_changed_on_the_way) {
    for (size_t bit = 0, bits = 1; bit < bits; bit++) {
        begin();
        dial();
        accept_call(&protocol);
        bits = 8 * dialler.socket->sent.length;
        ((uint8_t *)dialler.socket->sent.data)[bit / 8] ^= (uint8_t)(1U << bit % 8);
        fake_converse(dialler.socket, listener.socket);
        assert_int_equal(dialler.openings + listener.openings, 0);
        finish();
    }
}

TEST(both_sides_refuse_another_cluster) {
    begin();
    dialler.endpoint.cluster = CLUSTER + 1;
    shake_hands();
    assert_refused(&listener, "another cluster");
    assert_refused(&dialler, "another cluster");
    assert_int_equal(dialler.openings + listener.openings, 0);
    finish();
}

TEST(a_new_node_and_a_recovered_cluster_are_let_in) {
    static const struct endpoint callers[] = {{0}, {.cluster = CLUSTER + 1, .predecessor = CLUSTER}};
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        begin();
        dialler.endpoint.cluster = callers[i].cluster;
        dialler.endpoint.predecessor = callers[i].predecessor;
        shake_hands();
        assert_int_equal(dialler.openings + listener.openings, 2);
        finish();
    }
}

TEST(another_version_is_refused_but_told_ours) {
    begin();
    dial();
    accept_call(&protocol);
    char *version = dialler.socket->sent.data + FRAME_HEADER + 1; /* The first field, after its tag. */
    assert_int_equal(*version, LINK_PROTOCOL_VERSION);
    ++*version;
    fake_carry(dialler.socket, listener.socket, SIZE_MAX);
    assert_refused(&listener, "another version");
    assert_int_equal(listener.socket->sent.data[FRAME_HEADER + 1], LINK_PROTOCOL_VERSION);
    finish();
}

TEST(an_oversized_frame_is_refused_on_its_header_alone) {
    static const struct {
        bool open;
        uint32_t message, payload;
        bool fits;
    } frames[] = {
        {false, 256, 0, true},        {false, 257, 0, false},
        {false, 1, 1, false},         {true, 262144, PAYLOAD_MAX, true},
        {true, 262145, 0, false},     {true, 0, PAYLOAD_MAX + 1, false},
        {true, UINT32_MAX, 1, false},
    };
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        begin();
        frames[i].open ? shake_hands() : accept_call(&protocol);
        announce_frame(frames[i].message, frames[i].payload);
        assert_int_equal(listener.socket->closed, !frames[i].fits);
        if (!frames[i].fits) assert_refused(&listener, "oversized");
        finish();
    }
}

TEST(nothing_after_a_malformed_message_is_taken) {
    begin();
    shake_hands();
    buffer_append(&dialler.socket->sent, SLICE("\1\0\0\0\0\0\0\0\xff"));
    send_numbered(0, SLICE("late"));
    fake_converse(dialler.socket, listener.socket);
    assert_refused(&listener, "malformed");
    assert_int_equal(listener.messages, 0);
    finish();
}

TEST(a_stranger_cannot_flood_the_log) {
    begin();
    for (size_t knock = 0; knock < 100; knock++) {
        accept_call(&protocol);
        fake_receive(listener.socket, SLICE("GET / HTTP/1.1\r\n"));
        fake.now.us += 100 * MILLISECOND;
    }
    assert_int_equal(fake.warnings, 2);
    finish();
}

TEST(a_trickle_keeps_an_open_link_alive_but_not_a_handshake) {
    for (int open = 0; open <= 1; open++) {
        begin();
        open ? shake_hands() : accept_call(&protocol);
        announce_frame(200, 0);
        for (size_t i = 0; i < 4; i++) {
            fake.now.us += SECOND / 2;
            fake_receive(listener.socket, SLICE("x"));
            link_close_if_silent(&listener.link, fake.now, SECOND);
        }
        assert_int_equal(listener.socket->closed, !open);
        finish();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handshake_tells_each_side_who_the_other_is),
        cmocka_unit_test(a_link_to_one_incarnation_does_not_open_to_another),
        cmocka_unit_test(bytes_may_be_split_anywhere),
        cmocka_unit_test(a_caller_with_the_wrong_secret_gets_no_proof_to_guess_against),
        cmocka_unit_test(a_proof_cannot_be_reflected),
        cmocka_unit_test(a_recorded_handshake_cannot_be_replayed),
        cmocka_unit_test(a_proof_is_good_for_one_channel_only),
        cmocka_unit_test(no_bit_of_a_hello_can_be_changed_on_the_way),
        cmocka_unit_test(both_sides_refuse_another_cluster),
        cmocka_unit_test(a_new_node_and_a_recovered_cluster_are_let_in),
        cmocka_unit_test(another_version_is_refused_but_told_ours),
        cmocka_unit_test(an_oversized_frame_is_refused_on_its_header_alone),
        cmocka_unit_test(nothing_after_a_malformed_message_is_taken),
        cmocka_unit_test(a_stranger_cannot_flood_the_log),
        cmocka_unit_test(a_trickle_keeps_an_open_link_alive_but_not_a_handshake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
