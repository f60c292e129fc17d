#include "node/io/http.h"

#include "node/http/site.h"
#include "node/io/listener.h"
#include "node/io/system.h"

#include <microhttpd.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define VISIT_LIFETIME (10 * SECOND)
#define ANSWER_PATIENCE (2 * SECOND)
#define REST_MIN (10 * MILLISECOND)

enum {
    REQUEST_BYTES_MAX = 32 * 1024, /* Browsers send the cookies of every service on the host. */
    REST_PER_COST = 50,
};

/* One connection, which carries one request. */
struct visit {
    struct MHD_Connection *connection; /* NULL: the place is free. */
    struct mono_time began_at;
    enum visit_state {
        VISIT_ASKING,
        VISIT_QUEUED, /* This and the next are suspended in the library. */
        VISIT_IN_ROUND,
        VISIT_ANSWERED,
        VISIT_DISMISSED,
    } state;
    struct mono_time asked_at;
    struct http_request request; /* Owns its texts, while it is queued. */
    enum http_status status;
    struct MHD_Response *response;
};

struct http_round {
    size_t count;
    struct http_request requests[HTTP_VISITS_MAX]; /* Own their texts, since a visit may end first. */
    struct visit *visits[HTTP_VISITS_MAX];
    struct http_answer answers[HTTP_VISITS_MAX];
    struct memory memory;
    struct edition edition;
    int64_t cost;
};

struct http {
    /* Both threads use these. */
    _Atomic enum {
        ROUND_AT_HOME,
        ROUND_LENT,
        ROUND_RETURNED
    } round_is;
    _Atomic int64_t keyspace_turned_at;
    _Atomic bool should_stop;

    struct http_round round;
    struct mono_time rest_until, quiet_until;
    struct visit visits[HTTP_VISITS_MAX];
    struct MHD_Daemon *daemon;
    struct listener listener;
    uv_poll_t poll;
    uv_thread_t thread;
    struct loop *keyspace_loop;
    struct loop loop;
};

static struct mono_time now_of(struct http *http) {
    return http->loop.host.now(&http->loop.host);
}

static const char *copy_text(const char *text) {
    return text ? memory_or_abort(strdup(text)) : NULL;
}

static struct http_request copy_request(struct http_request request) {
    return (struct http_request){copy_text(request.method), copy_text(request.path),
                                 copy_text(request.host),   copy_text(request.origin),
                                 copy_text(request.user),   copy_text(request.password)};
}

static void release_request(struct http_request *request) {
    const char *texts[] = {request->method, request->path, request->host,
                           request->origin, request->user, request->password};
    for (size_t i = 0; i < COUNT_OF(texts); i++) free((char *)texts[i]);
    *request = (struct http_request){0};
}

static bool is_suspended(const struct visit *visit) {
    return visit->state == VISIT_QUEUED || visit->state == VISIT_IN_ROUND;
}

static void give_answer(struct visit *visit, struct http_answer answer) {
    struct MHD_Response *response = memory_or_abort(
        MHD_create_response_from_buffer(answer.body.length, (char *)answer.body.data, MHD_RESPMEM_MUST_COPY));
    for (const struct http_header *header = site_headers; header->name; header++)
        MHD_add_response_header(response, header->name, header->value);
    MHD_add_response_header(response, "Content-Type",
                            answer.type ? answer.type : "text/plain; charset=utf-8");
    MHD_add_response_header(response, "Connection", "close");
    if (answer.status == HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"Mayfly\", charset=\"UTF-8\"");
    if (is_suspended(visit)) MHD_resume_connection(visit->connection);
    release_request(&visit->request);
    visit->state = VISIT_ANSWERED;
    visit->status = answer.status;
    visit->response = response;
}

static void take_request(struct http *http, struct visit *visit, const char *method, const char *path) {
    struct MHD_Connection *connection = visit->connection;
    char *password = NULL, *user = MHD_basic_auth_get_username_password(connection, &password);
    struct http_request request = {method,
                                   path,
                                   MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
                                   MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin"),
                                   user,
                                   user && !password ? "" : password};
    visit->asked_at = now_of(http);
    struct http_answer answer = site_answer_alone(&request, visit->asked_at.us - http->keyspace_turned_at);
    if (answer.status != HTTP_UNANSWERED) {
        give_answer(visit, answer);
    } else {
        visit->request = copy_request(request);
        visit->state = VISIT_QUEUED;
        MHD_suspend_connection(connection);
    }
    MHD_free(user);
    MHD_free(password);
}

/* The library calls this once it has the headers, and again on being resumed. No body is ever read. */
/* NOLINTBEGIN(readability-non-const-parameter): the library fixes the signature. */
static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_length, void **context) {
    /* NOLINTEND(readability-non-const-parameter) */
    (void)version, (void)upload, (void)upload_length, (void)context;
    struct visit *visit =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (visit->state == VISIT_ASKING) take_request(http, visit, method, path);
    if (is_suspended(visit)) return MHD_YES;
    return visit->response ? MHD_queue_response(connection, visit->status, visit->response) : MHD_NO;
}

static struct visit *free_place(struct http *http) {
    for (struct visit *visit = http->visits; visit < http->visits + HTTP_VISITS_MAX; visit++)
        if (!visit->connection) return visit;
    return NULL;
}

static void on_connection(void *http, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    struct visit *visit = code == MHD_CONNECTION_NOTIFY_STARTED ? free_place(http) : *context;
    assert(visit);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *visit = (struct visit){connection, now_of(http)};
        *context = visit;
    } else {
        if (visit->response) MHD_destroy_response(visit->response);
        *visit = (struct visit){0};
    }
}

/* The library closes it on finding it dead. Its own timeout would spare a client that sends a byte a time. */
static void dismiss(struct visit *visit) {
    shutdown(MHD_get_connection_info(visit->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
    visit->state = VISIT_DISMISSED;
}

/* The oldest dawdler goes, so that idle connections cannot keep a health check out. */
static void make_place(struct http *http) {
    struct visit *oldest = NULL;
    for (struct visit *visit = http->visits; visit < http->visits + HTTP_VISITS_MAX; visit++)
        if (!is_suspended(visit) && (!oldest || mono_before(visit->began_at, oldest->began_at)))
            oldest = visit;
    if (oldest) dismiss(oldest);
    MHD_run(http->daemon);
    if (host_may_warn(&http->loop.host, &http->quiet_until))
        host_log(&http->loop.host, LOG_WARNING, "http-port has its %d connections: closing the oldest",
                 HTTP_VISITS_MAX);
}

static void on_accepted(struct listener *listener, struct connection *connection) {
    struct http *http = CONTAINER_OF(listener, struct http, listener);
    int descriptor = connection_detach(connection);
    if (!free_place(http)) MHD_run(http->daemon);
    if (!free_place(http)) make_place(http);
    if (descriptor < 0) return;
    struct sockaddr_storage peer = {0};
    socklen_t length = sizeof peer;
    if (free_place(http) && getpeername(descriptor, (struct sockaddr *)&peer, &length) == 0) {
        MHD_add_connection(http->daemon, descriptor, (struct sockaddr *)&peer, length);
    } else {
        close(descriptor);
    }
}

static void lend_round(struct http *http) {
    struct http_round *round = &http->round;
    for (struct visit *visit = http->visits; visit < http->visits + HTTP_VISITS_MAX; visit++) {
        if (visit->state != VISIT_QUEUED) continue;
        round->visits[round->count] = visit;
        round->requests[round->count++] = visit->request;
        visit->request = (struct http_request){0};
        visit->state = VISIT_IN_ROUND;
    }
    if (round->count == 0) return;
    http->round_is = ROUND_LENT;
    loop_wake(http->keyspace_loop);
}

void http_serve(struct http *http, struct node *node) {
    atomic_store_explicit(&http->keyspace_turned_at, node->now.us, memory_order_relaxed);
    if (LIKELY(http->round_is != ROUND_LENT)) return;
    struct http_round *round = &http->round;
    int64_t before = system_microseconds(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < round->count; i++)
        round->answers[i] = site_answer(node, &round->requests[i], &round->edition);
    round->cost = system_microseconds(CLOCK_THREAD_CPUTIME_ID) - before;
    http->round_is = ROUND_RETURNED;
    loop_wake(&http->loop);
}

static void clear_round(struct http_round *round) {
    for (size_t i = 0; i < round->count; i++) release_request(&round->requests[i]);
    round->count = 0;
    edition_release(&round->edition);
}

static void take_round_back(struct http *http, struct mono_time now) {
    struct http_round *round = &http->round;
    for (size_t i = 0; i < round->count; i++)
        if (round->visits[i]->state == VISIT_IN_ROUND) give_answer(round->visits[i], round->answers[i]);
    clear_round(round);
    http->rest_until = mono_add(now, MIN(MAX(REST_PER_COST * round->cost, REST_MIN), ANSWER_PATIENCE / 2));
    http->round_is = ROUND_AT_HOME;
}

/* Returns when it next has something to do. */
static struct mono_time enforce_deadline(struct visit *visit, struct mono_time now) {
    if (!visit->connection || visit->state == VISIT_DISMISSED) return MONO_NEVER;
    struct mono_time deadline = is_suspended(visit) ? mono_add(visit->asked_at, ANSWER_PATIENCE)
                                                    : mono_add(visit->began_at, VISIT_LIFETIME);
    if (mono_before(now, deadline)) return deadline;
    if (is_suspended(visit)) {
        give_answer(visit, site_answer_when_busy());
    } else {
        dismiss(visit);
    }
    return now;
}

static struct mono_time step(struct loop *loop) {
    struct http *http = CONTAINER_OF(loop, struct http, loop);
    struct mono_time now = now_of(http), wake_at = MONO_NEVER;
    if (http->should_stop) uv_stop(&loop->uv);
    if (http->round_is == ROUND_RETURNED) take_round_back(http, now);
    MHD_run(http->daemon);
    if (http->round_is == ROUND_AT_HOME && !mono_before(now, http->rest_until)) lend_round(http);
    for (struct visit *visit = http->visits; visit < http->visits + HTTP_VISITS_MAX; visit++) {
        wake_at = mono_earlier(wake_at, enforce_deadline(visit, now));
        if (visit->state == VISIT_QUEUED && http->round_is == ROUND_AT_HOME)
            wake_at = mono_earlier(wake_at, http->rest_until);
    }
    MHD_UNSIGNED_LONG_LONG delay_ms;
    if (MHD_get_timeout(http->daemon, &delay_ms) == MHD_YES)
        wake_at = mono_earlier(wake_at, mono_add(now, (int64_t)delay_ms * MILLISECOND));
    return wake_at;
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    (void)poll, (void)status, (void)events; /* It only ends the poll; the step follows. */
}

static void run(void *argument) {
    struct http *http = argument;
    uv_run(&http->loop.uv, UV_RUN_DEFAULT);
}

struct http *http_start(struct loop *keyspace_loop, const struct config *config, struct buffer *problem) {
    struct http *http = memory_or_abort(calloc(1, sizeof *http));
    loop_init(&http->loop, step);
    http->keyspace_loop = keyspace_loop;
    http->keyspace_turned_at = MONO_NEVER.us; /* Loading a stop file is healthy, however long it takes. */
    http->round.edition.memory = &http->round.memory;
    http->listener.accepted = on_accepted;
    if (!listener_open(&http->listener, &http->loop, &config->bind, config_http_port(config), problem)) {
        buffer_printf(problem, " (see the setting http-port)");
        loop_finish(&http->loop);
        free(http);
        return NULL;
    }
    http->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                         on_request, http, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES_MAX, MHD_OPTION_END);
    system_require(http->daemon ? 0 : UV_EMFILE, "starting the HTTP library");
    int events = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    system_require(uv_poll_init(&http->loop.uv, &http->poll, events), "watching the HTTP library");
    uv_poll_start(&http->poll, UV_READABLE, on_ready);
    system_require(uv_thread_create(&http->thread, run, http), "starting the HTTP thread");
    return http;
}

void http_stop(struct http *http) {
    http->should_stop = true;
    loop_wake(&http->loop);
    uv_thread_join(&http->thread);
    loop_finish(&http->loop);
    /* The library must not be stopped while it holds a suspended connection. */
    for (struct visit *visit = http->visits; visit < http->visits + HTTP_VISITS_MAX; visit++)
        if (is_suspended(visit)) give_answer(visit, site_answer_when_busy());
    MHD_stop_daemon(http->daemon);
    clear_round(&http->round);
    free(http);
}
