/* Makes every allocation of every state run a full collection. */
#include "memory/heap.h"
#include "moonstep_probe.h"

void probe_state_created(lua_State *main_thread) {
    moonstep_stress_collect(main_thread, true);
}
