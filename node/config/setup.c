#include "node/config/setup.h"

#include "node/config/secrets.h"
#include "node/config/types.h"

#include <stdio.h>

enum {
    IGNORED_NAMES_SHOWN = 5
};

struct setup *setup_create(const struct disk *disk, struct buffer *problem) {
    struct setup *setup = memory_allocate(problem->memory, sizeof *setup);
    config_set_defaults(&setup->config);
    catalog_init(&setup->catalog, SERVICE_DATA);
    setup->users.context = (struct rule_context){&setup->catalog, problem->memory};
    setup->user_lines.memory = problem->memory;
    setup->loader = (struct loader){&setup->config, problem, disk, &setup->user_lines};
    return setup;
}

void setup_destroy(struct setup *setup) {
    users_release(&setup->users);
    buffer_release(&setup->user_lines);
    memory_free(setup->user_lines.memory, setup, sizeof *setup);
}

/* After the settings, since acl-pubsub-default holds wherever it stands. */
static bool declare_users(struct setup *setup) {
    struct buffer *problem = setup->loader.problem;
    setup->users.context.grants_all_channels = setup->config.acl_pubsub_default == PUBSUB_ALL_CHANNELS;
    for (struct slice rest = buffer_slice(&setup->user_lines); rest.length > 0;) {
        size_t start = problem->length;
        buffer_append(problem, pack_take(&rest));
        buffer_append(problem, SLICE("user: "));
        if (setup->config.aclfile[0])
            return config_refuse(problem, "declare users here or in aclfile, but not in both");
        if (!users_declare(&setup->users, pack_take(&rest), problem)) return false;
        problem->length = start;
    }
    return true;
}

static bool load_acl_file(struct setup *setup) {
    if (!setup->config.aclfile[0]) return true;
    struct buffer *problem = setup->loader.problem, text = {.memory = problem->memory};
    struct path path = config_path(&setup->config, setup->config.aclfile);
    bool loaded = disk_read(setup->loader.disk, path.text, &text, problem) &&
                  users_load(&setup->users, buffer_slice(&text), path.text, problem);
    buffer_release(&text);
    return loaded;
}

static bool check_default_user(const struct setup *setup) {
    const struct config *config = &setup->config;
    const struct user *user = users_find(&setup->users, DEFAULT_USER_NAME);
    if (user && user_is_open(user) && config->requirepass[0])
        return config_refuse(
            setup->loader.problem,
            "requirepass is set, but the line for the user default says nopass, which would let "
            "anyone in: put the password in that line, or remove one of the two");
    return config_check_exposure(config, user ? user_is_open(user) : !config->requirepass[0],
                                 setup->loader.problem);
}

bool setup_load(struct setup *setup, size_t count, char *const *arguments) {
    size_t files = count > 0 && arguments[0][0] != '-';
    if (files > 0) {
        if (!loader_read_file(&setup->loader, arguments[0])) return false;
        snprintf(setup->config.file, sizeof setup->config.file, "%s", arguments[0]);
    }
    return loader_read_flags(&setup->loader, count - files, arguments + files) &&
           secrets_load(&setup->config, setup->loader.disk, setup->loader.problem) && declare_users(setup) &&
           load_acl_file(setup) && config_finish(&setup->config, setup->loader.problem) &&
           check_default_user(setup);
}

bool setup_load_text(struct setup *setup, struct slice text, const char *origin) {
    if (!loader_read_text(&setup->loader, text, origin) || !declare_users(setup)) return false;
    config_derive(&setup->config);
    return true;
}

static void log_ignored(const struct setup *setup, struct host *host) {
    struct buffer names = {.memory = setup->user_lines.memory};
    size_t count = 0;
    for (const struct setting *setting = redis_settings; setting->name; setting++)
        if (setting->type == &setting_inert && config_inert_value(&setup->config.inert, setting->name) &&
            count++ < IGNORED_NAMES_SHOWN)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "", setting->name);
    if (count > IGNORED_NAMES_SHOWN) buffer_printf(&names, " and %zu more", count - IGNORED_NAMES_SHOWN);
    if (count > 0)
        host_log(host, LOG_NOTICE, "Settings that only tune Redis's internals have no effect here: %.*s",
                 (int)names.length, names.data);
    buffer_release(&names);
}

void setup_log_caveats(const struct setup *setup, struct host *host) {
    const struct config *config = &setup->config;
    const struct user *user = users_find(&setup->users, DEFAULT_USER_NAME);
    log_ignored(setup, host);
    if (config_inert_value(&config->inert, "dbfilename") && !config_inert_value(&config->inert, "save"))
        host_log(host, LOG_WARNING,
                 "With these settings Redis would save snapshots as it runs. Mayfly neither writes nor reads "
                 "them: it saves its data only at a clean stop. Add save \"\" to confirm this");
    if (config->tls.port && config_is_clustered(config) && !config_encrypts_peers(config))
        host_log(host, LOG_WARNING,
                 "Without tls-replication yes, nodes talk in the clear, and Sentinel and Cluster clients are "
                 "sent to port, not tls-port");
    if (config->daemonize && !config->logfile[0])
        host_log(host, LOG_WARNING, "In the background and without logfile, the log is thrown away");
    if (config->replica_serve_stale_data && config_is_clustered(config))
        host_log(host, LOG_WARNING,
                 "With replica-serve-stale-data yes, a replica that is out of sync may show old values");
    if (user && config->requirepass[0] && !user_has_password(user, slice_of(config->requirepass)))
        host_log(host, LOG_WARNING,
                 "requirepass has no effect, since the user default has a line of its own");
}
