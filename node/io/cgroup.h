/* node/io/cgroup.h: the memory limit of the control group that the process runs in.
 *
 * uv_get_constrained_memory will not do: before libuv 1.45 it knows only cgroup v1, and it never looks at the
 * groups above, where systemd and Kubernetes set limits too. */
#pragma once

#include <stddef.h>

size_t cgroup_memory_limit(void); /* The lowest that applies, under v1 or v2. SIZE_MAX for none. */
