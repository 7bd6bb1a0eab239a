#include "moonstep_probe.h"

void probe_state_created(lua_State *main_thread) {
    (void)main_thread;
}
