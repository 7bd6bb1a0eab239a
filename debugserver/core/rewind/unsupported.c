/* A stock Lua has no past, and no watches. What needs FEATURE_REWIND is never called. */
#include "core/rewind/rewind.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

void rewind_apply_settings(Rewind *rewind, int history_megabytes, bool is_attached) {
}

bool rewind_check_watches(Rewind *rewind, Frame frame, Stop *stop) {
    return false;
}

const Stop *rewind_next_stop(Rewind *rewind, const Stop *present, Stop *next) {
    return NULL;
}

const char *rewind_name_place(Rewind *rewind, int container, int frame_id, const char *name) {
    abort();
}

void rewind_step_back(Rewind *rewind, StepKind kind) {
    abort();
}

void rewind_restart_frame(Rewind *rewind, int frame_id) {
    abort();
}

void rewind_jump(Rewind *rewind, int position) {
    abort();
}

int rewind_find_jump(Rewind *rewind, DocumentId document, SourcePosition *place) {
    abort();
}
