#include "tests/sim/disk.h"

#include "tests/sim/sim.h"

static void save(struct storage *storage, struct slice file) {
    struct machine *machine = CONTAINER_OF(storage, struct machine, disk.storage);
    struct sim *sim = machine->sim;
    struct disk *disk = &machine->disk;
    assert(!disk->done.position && !disk->has_outcome);
    disk->saving = file;
    int64_t longest = sim_now(sim) < disk->slow_until ? 2 * sim->failure_timeout : disk->latency;
    events_arm(&sim->events, &disk->done, sim_now(sim) + sim_between(sim, disk->latency / 4, longest));
    if (sim->ambush)
        events_arm_by(&sim->events, sim->ambush, sim_now(sim) + sim_between(sim, 0, 4 * disk->latency));
    sim->ambush = NULL;
}

static void write_file(struct disk *disk) {
    disk->file.length = 0;
    buffer_append(&disk->file, disk->saving);
}

static void on_done(struct timer *timer) {
    struct machine *machine = CONTAINER_OF(timer, struct machine, disk.done);
    struct disk *disk = &machine->disk;
    disk->has_outcome = true;
    disk->succeeded = sim_now(machine->sim) >= disk->failing_until;
    /* It may fail as late as the directory's sync. */
    if (disk->succeeded || sim_one_in(machine->sim, 4)) write_file(disk);
    loop_wake(&machine->control);
}

void disk_init(struct machine *machine) {
    machine->disk = (struct disk){
        {save}, .file.memory = &machine->sim->memory, .done.fire = on_done, .latency = MILLISECOND};
}

void disk_interrupt(struct machine *machine) {
    struct disk *disk = &machine->disk;
    if (disk->done.position && sim_one_in(machine->sim, 2)) write_file(disk);
    events_cancel(&machine->sim->events, &disk->done);
    disk->has_outcome = false;
}

bool disk_read(const struct disk *disk, struct state *state) {
    if (disk->file.length == 0) return false;
    const char *problem = state_decode(buffer_slice(&disk->file), state);
    assert(!problem);
    return true;
}
