#include "tests/sim/stop_files.h"

#include "node/data/stop_file.h"
#include "tests/sim/sim.h"

struct open_file {
    struct stop_medium medium;
    struct buffer *bytes;
    size_t position;
};

static bool write_bytes(struct stop_medium *medium, struct slice bytes) {
    buffer_append(CONTAINER_OF(medium, struct open_file, medium)->bytes, bytes);
    return true;
}

static bool read_bytes(struct stop_medium *medium, char *bytes, size_t length) {
    struct open_file *file = CONTAINER_OF(medium, struct open_file, medium);
    if (length > file->bytes->length - file->position) return false;
    if (length > 0) memcpy(bytes, file->bytes->data + file->position, length);
    file->position += length;
    return true;
}

static struct open_file open_stored(struct stored_stop *stored) {
    return (struct open_file){{write_bytes, read_bytes, stored->bytes.length}, &stored->bytes};
}

static void copy_stored(struct stored_stop *to, const struct stored_stop *from) {
    to->bytes.length = 0;
    buffer_append(&to->bytes, buffer_slice(&from->bytes));
    to->provenance = from->provenance;
}

static void damage(struct sim *sim, struct stored_stop *stored) {
    size_t at = (size_t)sim_between(sim, 1, (int64_t)stored->bytes.length - 1);
    if (sim_one_in(sim, 2)) {
        stored->bytes.length = at;
    } else {
        stored->bytes.data[at] = (char)~stored->bytes.data[at];
    }
    stored->provenance.is_damaged = true;
}

void stop_files_init(struct machine *machine) {
    struct stored_stop none = {.bytes.memory = &machine->sim->memory};
    machine->stop_files = (struct stop_files){none, none};
}

void stop_files_destroy(struct stop_files *files) {
    buffer_release(&files->current.bytes);
    buffer_release(&files->backup.bytes);
}

void stop_files_write(struct machine *machine, struct identity writer) {
    struct sim *sim = machine->sim;
    struct stop_files *files = &machine->stop_files;
    enum stop_fate fate = files->fate;
    files->fate = STOP_WHOLE;
    if (!stop_file_is_wanted(machine->node) || fate == STOP_KILLED) return;

    struct open_file file = open_stored(&files->current);
    if (!stop_file_write(machine->node, &file.medium))
        sim_violate(sim, "stop-file", "m%zu cannot write its file", machine->index);
    files->current.provenance = (struct provenance){writer, machine->node->role.mandate.topology.cluster,
                                                    machine->watch.lead.most, machine->watch.lag};
    if (files->backup.bytes.length == 0 || sim_one_in(sim, 2)) copy_stored(&files->backup, &files->current);
    if (fate == STOP_DAMAGED) damage(sim, &files->current);
    sim_trace(sim, "m%zu leaves a %s stop file", machine->index, fate == STOP_DAMAGED ? "damaged" : "whole");
}

const struct provenance *stop_files_consume(struct machine *machine) {
    struct stored_stop *stored = &machine->stop_files.current;
    if (stored->bytes.length == 0) return NULL;
    const struct provenance *provenance = &stored->provenance;
    const struct state *state = drive_read(&machine->drive);
    struct open_file file = open_stored(stored);
    const char *problem = stop_file_read(machine->node, state, &file.medium);
    stored->bytes.length = 0;
    sim_trace(machine->sim, "m%zu reads its stop file: %s", machine->index, problem ? problem : "loaded");

    bool is_own =
        state && state->node == provenance->writer.node && state->topology.cluster == provenance->cluster;
    if (problem ? is_own && !provenance->is_damaged : provenance->is_damaged)
        sim_violate(machine->sim, "stop-file", "m%zu %s", machine->index,
                    problem ? "refuses its own file" : "loads a damaged file");
    return problem ? NULL : provenance;
}

void stop_files_restore(struct machine *machine) {
    assert(!machine->node);
    sim_trace(machine->sim, "m%zu is given an earlier stop file", machine->index);
    if (history_is_empty(machine->watch.history))
        machine->stop_files.revived_in = machine->sim->invariants.latest.version;
    copy_stored(&machine->stop_files.current, &machine->stop_files.backup);
}
