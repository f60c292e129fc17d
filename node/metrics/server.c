/* The process: what it is, and the processor time that it takes. */
#include "node/commands/redis_version.h"
#include "node/config/lines.h"
#include "node/metrics/rows.h"

#include <inttypes.h>

static bool is_for_data_port(const struct reading *reading) {
    return reading->pool->service == SERVICE_DATA;
}

static void mode(const struct reading *reading, struct buffer *text) {
    const char *data_mode = reading->node->config.cluster_enabled ? "cluster" : "standalone";
    buffer_append(text, slice_of(is_for_data_port(reading) ? data_mode : "sentinel"));
}

static void operating_system(const struct reading *reading, struct buffer *text) {
    buffer_append(text, slice_of(reading->process.system));
}

static void run_id(const struct reading *reading, struct buffer *text) {
    const uint64_t *id = reading->node->run_id;
    buffer_printf(text, "%016" PRIx64 "%016" PRIx64 "%08" PRIx32, id[0], id[1], (uint32_t)id[2]);
}

static int64_t port(const struct reading *reading) {
    const struct config *config = &reading->node->config;
    return is_for_data_port(reading) ? config_known_port(config) : config->sentinel_port;
}

static int64_t wall_time(const struct reading *reading) {
    return reading->node->host->wall_ms(reading->node->host) * MILLISECOND;
}

static int64_t uptime(const struct reading *reading) {
    return mono_since(reading->node->now, reading->node->started_at) / SECOND;
}

static int64_t uptime_in_days(const struct reading *reading) {
    return uptime(reading) / 86400;
}

static void config_file(const struct reading *reading, struct buffer *text) {
    append_printable(text, reading->node->config.file);
}

static int64_t is_loading(const struct reading *reading) {
    return reading->node->copy.history == HISTORY_PARTIAL;
}

static bool next_release(struct reading *reading, size_t *cursor) {
    reading_select(reading, NULL, MAYFLY_VERSION);
    return (*cursor)++ == 0;
}

static int64_t one(const struct reading *reading) {
    (void)reading;
    return 1;
}

/* clang-format off */
static const struct metric release[] = {
    {GAUGE(NULL, "mayfly_build_info", UNIT_NONE), "Always 1, and labelled with the release", .number = one},
    {0},
};
static const struct metric_series releases = {"version", next_release, release};

static const struct metric server[] = {
    {TEXT("redis_version"), "The Redis release that clients should assume", .constant = REDIS_VERSION},
    {TEXT("server_name"), "What this server really is", .constant = "mayfly"},
    {TEXT("mayfly_version"), "Its release", .constant = MAYFLY_VERSION},
    {TEXT(NULL), "The same as a label", .series = &releases},
    {TEXT("redis_git_sha1"), "Redis's way to say that no commit is known", .constant = "00000000"},
    {TEXT("redis_mode"), "The protocol of this port", .text = mode},
    {TEXT("os"), "The kernel and the machine", .text = operating_system},
    {TEXT("arch_bits"), "The width of a pointer", .constant = "64"},
    {GAUGE("process_id", NULL, UNIT_NONE), "The process's id", OF_READING(process.id)},
    {TEXT("run_id"), "Random, and new at each start", .text = run_id},
    {GAUGE("tcp_port", NULL, UNIT_NONE), "This port", .number = port},
    {GAUGE("server_time_usec", NULL, UNIT_MICROSECONDS), "The host's Unix time", .number = wall_time},
    {GAUGE("uptime_in_seconds", "mayfly_uptime_seconds", UNIT_SECONDS), "Time since the start", .number = uptime},
    {GAUGE("uptime_in_days", NULL, UNIT_NONE), "The same in days", .number = uptime_in_days},
    {TEXT("config_file"), "What CONFIG REWRITE writes to", .text = config_file, .applies = is_for_data_port},
    {0},
};

static const struct metric persistence[] = {
    {GAUGE("loading", "mayfly_loading", UNIT_NONE),
     "Whether the node holds only part of a full sync", .number = is_loading},
    {TEXT("async_loading"), "No node serves old data while it loads", .constant = "0"},
    {TEXT("rdb_bgsave_in_progress"), "There are no snapshots", .constant = "0"},
    {GAUGE("rdb_last_save_time", NULL, UNIT_SECONDS),
     "The start, as in a Redis that has never saved", OF_NODE(stats.started_at_unix)},
    {TEXT("rdb_saves"), "There are no snapshots", .constant = "0"},
    {TEXT("aof_enabled"), "There is no append-only file", .constant = "0"},
    {TEXT("aof_rewrite_in_progress"), "There is no append-only file", .constant = "0"},
    {TEXT("aof_rewrite_scheduled"), "There is no append-only file", .constant = "0"},
    {0},
};

static const struct metric cpu[] = {
    {COUNTER("used_cpu_sys", "mayfly_cpu_system_seconds_total", UNIT_MICROSECONDS_AS_SECONDS),
     "Processor time in the kernel", OF_READING(process.system_cpu_us)},
    {COUNTER("used_cpu_user", "mayfly_cpu_user_seconds_total", UNIT_MICROSECONDS_AS_SECONDS),
     "Processor time outside the kernel", OF_READING(process.user_cpu_us)},
    {TEXT("used_cpu_sys_children"), "A node never forks", .constant = "0.000000"},
    {TEXT("used_cpu_user_children"), "A node never forks", .constant = "0.000000"},
    {0},
};

static const struct metric modules[] = {{0}};
/* clang-format on */

static_assert(sizeof(void *) == 8, "as arch_bits says");

const struct metric_section server_section = {"Server", server, reading_describe_process};
const struct metric_section sentinel_server_section = {"Server", server, reading_describe_process,
                                                       SERVICE_SENTINEL};
const struct metric_section persistence_section = {"Persistence", persistence};
const struct metric_section cpu_section = {"CPU", cpu, reading_describe_process};
const struct metric_section modules_section = {"Modules", modules};
