#include "node/io/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

static struct loop *_Atomic woken_loop;
static atomic_int pending_count, last_number;

static void on_signal(int number) {
    int interrupted_errno = errno;
    last_number = number;
    pending_count++;
    struct loop *loop = woken_loop;
    if (loop) loop_wake(loop); /* libuv allows this in a handler. */
    errno = interrupted_errno;
}

void signals_catch(struct loop *loop) {
    woken_loop = loop;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

bool signals_are_pending(void) {
    return pending_count > 0;
}

int signals_take(void) {
    if (!signals_are_pending()) return 0;
    pending_count--;
    return last_number;
}
