/* A stock Lua has no history to save. */
#include "core/snapshot/writer.h"

void writer_put_history(StateWriter *writer) {
    (void)writer;
}
