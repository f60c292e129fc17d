#include "tests/sim/drive.h"

#include "tests/sim/sim.h"

#include <stdlib.h>

static void save(struct storage *storage, struct slice file) {
    struct machine *machine = CONTAINER_OF(storage, struct machine, drive.storage);
    struct sim *sim = machine->sim;
    struct drive *drive = &machine->drive;
    assert(!drive->done.position && !drive->has_outcome);
    drive->saving = file;
    int64_t longest = sim_now(sim) < drive->slow_until ? 2 * sim->failure_timeout : drive->latency;
    events_arm(&sim->events, &drive->done, sim_now(sim) + sim_between(sim, drive->latency / 4, longest));
    sim_spring_ambush(sim, 4 * drive->latency);
}

static void write_file(struct drive *drive) {
    drive->file.length = 0;
    buffer_append(&drive->file, drive->saving);
    if (!drive->state) drive->state = memory_or_abort(malloc(sizeof *drive->state));
    const char *problem = state_decode(drive->saving, drive->state);
    assert(!problem);
}

static void on_done(struct timer *timer) {
    struct machine *machine = CONTAINER_OF(timer, struct machine, drive.done);
    struct drive *drive = &machine->drive;
    drive->has_outcome = true;
    drive->succeeded = sim_now(machine->sim) >= drive->failing_until;
    /* It may fail as late as the directory's sync. */
    if (drive->succeeded || sim_one_in(machine->sim, 4)) write_file(drive);
    loop_wake(&machine->control);
}

void drive_init(struct machine *machine) {
    machine->drive = (struct drive){
        {save}, .file.memory = &machine->sim->memory, .done.fire = on_done, .latency = MILLISECOND};
}

void drive_interrupt(struct machine *machine) {
    struct drive *drive = &machine->drive;
    if (drive->done.position && sim_one_in(machine->sim, 2)) write_file(drive);
    events_cancel(&machine->sim->events, &drive->done);
    drive->has_outcome = false;
}

void drive_destroy(struct drive *drive) {
    buffer_release(&drive->file);
    free(drive->state);
}
