/* node/io/system.h: the process's own services: clocks, the log, memory pages and limits. */
#pragma once

#include "node/node.h"

#include <time.h>
#include <uv.h>

int64_t system_microseconds(clockid_t clock);
void system_log(enum log_level level, const char *line); /* To standard output; from any thread. */

/* For libuv calls that fail only on a broken machine: on an error it logs, and aborts. */
void system_require(int result, const char *doing);

void system_describe_process(struct process_facts *facts);

/* Raises the limit on open files as far as it goes, and returns it. */
int64_t system_raise_file_limit(void);

/* Huge pages for the heap. Large values are freed on the thread pool of `loop`, whose thread uses the heap.
 */
const struct heap_source *system_heap_source(uv_loop_t *loop);
