#include "execute/notes.h"

#include <string.h>

#include "execute/flow.h"
#include "execute/lower.h"

static void count_locals(Prototype *prototype) {
    for (int index = 0; index < prototype->local_count; index++) {
        const Local *local = &prototype->locals[index];
        for (int position = local->start; position < local->end; position++) {
            prototype->notes[position].local_count++;
        }
    }
}

static void note_edge(void *context, int from, int to) {
    Prototype *prototype = context;
    Note *note = &prototype->notes[to];
    note->flags |= flow_starts_line(prototype, from, to) ? NOTE_LINE : NOTE_AMBIGUOUS;
    int before = from < 0 ? 0 : prototype->notes[from].local_count;
    if (before > note->local_count) {
        note->flags |= NOTE_SCOPE_END;
        note->dying_end = (uint8_t)(before > note->dying_end ? before : note->dying_end);
    }
}

/* Whether a step was a line event is told from the last operation noted, so a jump back to an
 * ambiguous place must be noted too, as must the way into a generic loop. */
static void note_passage(void *context, int from, int to) {
    Prototype *prototype = context;
    if ((to <= from || flow_enters_iteration(prototype, from)) &&
        (prototype->notes[to].flags & NOTE_AMBIGUOUS)) {
        prototype->notes[from].flags |= NOTE_PASSAGE;
    }
}

static void note_effects(Note *note, Instruction instruction) {
    Opcode opcode = instruction_opcode(instruction);
    if (!(note->flags & NOTE_LINE)) {
        note->flags &= ~NOTE_AMBIGUOUS;
    }
    if (opcode >= OP_TAILCALL && opcode <= OP_RETURN1) {
        note->flags |= NOTE_LEAVE;
    } else if (opcode_writes_a(opcode) && instruction_a(instruction) < note->local_count &&
               (opcode < OP_FORLOOP || opcode > OP_TFORLOOP) && opcode != OP_VARARGPREP) {
        note->flags |= NOTE_WRITE;
    }
}

static void plan_recording(Prototype *prototype) {
    count_locals(prototype);
    if (prototype->lines) {
        flow_each_edge(prototype, note_edge, prototype);
    }
    for (int position = 0; position < prototype->instruction_count; position++) {
        note_effects(&prototype->notes[position], prototype->instructions[position]);
    }
    flow_each_edge(prototype, note_passage, prototype);
}

void notes_update(const Global *global, Prototype *prototype) {
    if (!prototype->operations) {
        return;
    }
    memset(prototype->notes, 0, (size_t)prototype->instruction_count * sizeof(Note));
    if (global->journal.recording) {
        plan_recording(prototype);
    }
    for (int position = 0; global->probe.keeps_arguments && position < prototype->instruction_count;
         position++) {
        prototype->notes[position].flags |=
            arguments_change_at(prototype, position) ? NOTE_ARGUMENTS : 0;
    }
    lower_apply_traps(prototype);
}
