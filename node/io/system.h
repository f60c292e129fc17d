/* node/io/system.h: the process's own services: clocks, descriptors, memory pages and limits. */
#pragma once

#include "node/node.h"

#include <time.h>
#include <uv.h>

int64_t system_microseconds(clockid_t clock);
bool system_write_all(int descriptor, struct slice bytes); /* On failure, see errno. */

/* Fills any of descriptors 0 to 2 that is closed, or a socket would get it, and the log with it. */
void system_open_standard_streams(void);

/* For libuv calls that fail only on a broken machine: on an error it logs, and aborts. */
void system_require(int result, const char *doing);

void system_describe_process(struct process_facts *facts);

/* Raises the limit on open files as far as it goes, and returns it. */
int64_t system_raise_file_limit(void);

struct machine_memory system_memory(void);

/* Pages for the heap. What is large is freed on the thread pool of `loop`, whose thread uses the heap. */
const struct heap_source *system_heap_source(uv_loop_t *loop);
void system_free_large(void *block, size_t size); /* Likewise, from that thread, for a block from malloc. */
