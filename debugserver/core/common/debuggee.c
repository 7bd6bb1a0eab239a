#include "core/common/debuggee.h"

#include "engine/compat/compat.h"

Location debuggee_locate(const Debuggee *debuggee, const lua_Debug *record, int line) {
    ChunkDescription description = {.name = record->source,
                                    .name_length = compat_source_length(record)};
    return (Location){sources_register(debuggee->sources, &description), {line, 0}};
}

void debuggee_notify(const Debuggee *debuggee, Location location, const char *format, ...) {
    Text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&line, format, arguments);
    va_end(arguments);
    debuggee->frontend->notify(debuggee->context, location, text_string(&line));
    text_free(&line);
}
