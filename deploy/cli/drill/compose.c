#include "deploy/cli/drill/compose.h"

#include "deploy/cli/drill/docker.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define COMPOSE_LABEL "com.docker.compose."

enum {
    WORDS_MAX = FOUNDERS_MAX + 16,
    FILES_MAX = 8,
};

/* Ended by NULL. What does not fit is dropped. */
struct command {
    const char *words[WORDS_MAX + 1];
    size_t count;
};

static void add(struct command *command, const char *const *words) {
    for (; *words && command->count < WORDS_MAX; words++) command->words[command->count++] = *words;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static json_t *at(json_t *json, const char *const *path) {
    for (; *path; path++) json = json_object_get(json, *path);
    return json;
}

static const char *text_of(const json_t *json) {
    return json_is_string(json) ? json_string_value(json) : "";
}

static const char *id_of(json_t *container) {
    return text_of(json_object_get(container, "Id"));
}

static const char *label_of(json_t *container, const char *name) {
    return text_of(at(container, WORDS("Config", "Labels", name)));
}

static const char *variable_of(json_t *container, const char *name_and_sign) {
    const json_t *variables = at(container, WORDS("Config", "Env"));
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *variable = text_of(json_array_get(variables, i));
        if (starts_with(variable, name_and_sign)) return variable + strlen(name_and_sign);
    }
    return "";
}

static uint16_t port_of(json_t *container) {
    return (uint16_t)strtoul(variable_of(container, "MAYFLY_PORT="), NULL, 10);
}

static json_t *container_at(const struct compose *compose, uint16_t port, struct line *problem) {
    for (size_t i = 0; i < json_array_size(compose->containers); i++)
        if (port_of(json_array_get(compose->containers, i)) == port)
            return json_array_get(compose->containers, i);
    fail_with(problem, "the member on port %u is no container of the project %s", port, compose->project);
    return NULL;
}

/* The network on which its peers know it. */
struct attachment {
    const char *network, *ip;
    json_t *aliases;
};

static struct attachment attachment_of(json_t *container) {
    const char *name;
    json_t *network, *networks = at(container, WORDS("NetworkSettings", "Networks"));
    json_object_foreach(networks, name, network) {
        json_t *aliases = json_object_get(network, "Aliases");
        for (size_t i = 0; i < json_array_size(aliases); i++)
            if (strcmp(text_of(json_array_get(aliases, i)), variable_of(container, "MAYFLY_HOST=")) == 0)
                return (struct attachment){name, text_of(json_object_get(network, "IPAddress")), aliases};
    }
    return (struct attachment){"", ""};
}

/* `ids` has one a line, and is cut up. */
static json_t *inspect(char *ids, struct line *problem) {
    struct command command = {0};
    add(&command, WORDS("docker", "inspect"));
    while (ids) add(&command, WORDS(strsep(&ids, "\n")));
    char *answer = docker_ask(command.words, problem);
    json_t *containers = answer ? json_loads(answer, 0, NULL) : NULL;
    if (answer && !containers) fail_with(problem, "docker inspect gave no JSON");
    free(answer);
    return containers;
}

static bool find_containers(struct compose *compose, struct line *problem) {
    struct line project = line_of("label=" COMPOSE_LABEL "project=%s", compose->project);
    const char *not_one_off = "label=" COMPOSE_LABEL "oneoff=False";
    char *ids = docker_ask(WORDS("docker", "ps", "--quiet", "--filter", project.text, "--filter", not_one_off,
                                 "--filter", "label=mayfly.node"),
                           problem);
    if (ids && !*ids)
        fail_with(problem,
                  "the Compose project %s runs no Mayfly node. Start it with `docker compose up`, or name "
                  "another with --project",
                  compose->project);
    json_t *containers = ids && *ids ? inspect(ids, problem) : NULL;
    free(ids);
    if (!containers) return false;
    json_decref(compose->containers);
    compose->containers = containers;
    return true;
}

/* Compose 1 records a relative path as it was typed, in some folder that it does not record. */
static void locate_file(json_t *container, const char *file, char path[PATH_MAX]) {
    const char *folder = *file == '/' ? "" : label_of(container, COMPOSE_LABEL "project.working_dir");
    snprintf(path, PATH_MAX, "%s%s%s", folder, *folder ? "/" : "", *folder ? basename(file) : file);
}

/* The services record every variable that the files use. One is a password, so they are no arguments. */
static void adopt_variables(json_t *container) {
    const json_t *variables = at(container, WORDS("Config", "Env"));
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *variable = text_of(json_array_get(variables, i)), *sign = strchr(variable, '=');
        if (sign && starts_with(variable, "MAYFLY_"))
            setenv(line_of("%.*s", (int)(sign - variable), variable).text, sign + 1, true);
    }
}

/* Runs Compose on the files that made the container. */
static bool run_compose(const struct compose *compose, json_t *container, const char *const *arguments,
                        struct line *problem) {
    struct command command = {0};
    add(&command, compose->has_plugin ? WORDS("docker", "compose") : WORDS("docker-compose"));
    add(&command, WORDS("--project-name", compose->project));
    char paths[FILES_MAX][PATH_MAX];
    char *files = memory_or_abort(strdup(label_of(container, COMPOSE_LABEL "project.config_files"))),
         *rest = files;
    for (size_t i = 0; rest && i < FILES_MAX; i++) {
        locate_file(container, strsep(&rest, ","), paths[i]);
        add(&command, WORDS("--file", paths[i]));
    }
    bool are_all_named = !rest;
    free(files);
    add(&command, arguments);
    return are_all_named ? docker_do(command.words, problem)
                         : fail_with(problem, "the project has over %d files", FILES_MAX);
}

bool compose_open(struct compose *compose, const char *project, struct line *problem) {
    *compose = (struct compose){project};
    if (!find_containers(compose, problem)) return false;
    json_t *any = json_array_get(compose->containers, 0);
    adopt_variables(any); /* Now, while there is only one thread. */
    /* Compose 1 gives its images other names, so only it can carry on with its own project. */
    compose->has_plugin = !starts_with(label_of(any, COMPOSE_LABEL "version"), "1.") &&
                          docker_do(WORDS("docker", "compose", "version"), &(struct line){""});
    compose->password = docker_ask(WORDS("docker", "exec", id_of(any), "cat", "/secrets/password"), problem);
    /* No container is stopped unless it can be made again. */
    return compose->password && run_compose(compose, any, WORDS("config", "--quiet"), problem);
}

void compose_close(struct compose *compose) {
    json_decref(compose->containers);
    free(compose->password);
}

struct survey *compose_survey(const struct compose *compose, struct access access) {
    struct address seeds[WORDS_MAX];
    size_t count = MIN(json_array_size(compose->containers), COUNT_OF(seeds));
    for (size_t i = 0; i < count; i++)
        seeds[i] = (struct address){"127.0.0.1", port_of(json_array_get(compose->containers, i))};
    access.user = NULL;
    access.password = compose->password;
    return survey_create(seeds, count, access);
}

bool compose_order(struct compose *compose, uint16_t port, const char *verb, struct line *problem) {
    json_t *container = container_at(compose, port, problem);
    return container && docker_do(WORDS("docker", verb, id_of(container)), problem);
}

bool compose_disconnect(struct compose *compose, uint16_t port, struct line *problem) {
    json_t *container = container_at(compose, port, problem);
    return container && docker_do(WORDS("docker", "network", "disconnect", attachment_of(container).network,
                                        id_of(container)),
                                  problem);
}

bool compose_reconnect(struct compose *compose, uint16_t port, struct line *problem) {
    json_t *container = container_at(compose, port, problem);
    if (!container) return false;
    struct attachment was = attachment_of(container);
    struct command command = {0};
    add(&command, WORDS("docker", "network", "connect", was.network, id_of(container)));
    for (size_t i = 0; i < json_array_size(was.aliases); i++)
        add(&command, WORDS("--alias", text_of(json_array_get(was.aliases, i))));
    return docker_do(command.words, problem);
}

static void dismiss(char **id) {
    struct line problem;
    if (*id && !docker_do(WORDS("docker", "rm", "--force", *id), &problem)) warnx("%s", problem.text);
    free(*id);
    *id = NULL;
}

/* Docker hands out the lowest free IP, or else the one after the last. So a container that only sleeps takes
 * the next, and keeps it if it is the old one. It removes itself even if we do not. Returns its id or NULL.
 */
static char *start_squatter(json_t *container, struct line *problem) {
    struct attachment old = attachment_of(container);
    char *id =
        docker_ask(WORDS("docker", "run", "--detach", "--rm", "--no-healthcheck", "--network", old.network,
                         "--entrypoint", "sleep", text_of(json_object_get(container, "Image")), "120"),
                   problem);
    json_t *found = id ? inspect(id, problem) : NULL;
    const char *ip =
        text_of(at(json_array_get(found, 0), WORDS("NetworkSettings", "Networks", old.network, "IPAddress")));
    if (id && strcmp(ip, old.ip) != 0) dismiss(&id);
    json_decref(found);
    return id;
}

bool compose_stop(struct compose *compose, uint16_t port, struct line *problem) {
    return find_containers(compose, problem) && compose_order(compose, port, "stop", problem);
}

bool compose_recreate(struct compose *compose, uint16_t port, struct line *problem) {
    json_t *container = container_at(compose, port, problem);
    if (!container) return false;
    struct line old_ip = line_of("%s", attachment_of(container).ip);
    char *squatter = start_squatter(container, &(struct line){""});
    bool is_made = run_compose(compose, container,
                               WORDS("up", "--detach", "--no-deps", "--no-build", "--force-recreate",
                                     label_of(container, COMPOSE_LABEL "service")),
                               problem);
    dismiss(&squatter);
    container = is_made && find_containers(compose, problem) ? container_at(compose, port, problem) : NULL;
    return container && (strcmp(attachment_of(container).ip, old_ip.text) != 0 ||
                         fail_with(problem, "the new container got the old one's address, %s", old_ip.text));
}
