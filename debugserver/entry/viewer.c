#include "entry/viewer.h"

#include "core/snapshot/rebuild.h"
#include "entry/process.h"
#include "platform/libraries.h"

static Rebuilt rebuilt;
static Text message;

static int rebuild_protected(lua_State *thread) {
    const Target *target = lua_touserdata(thread, 1);
    rebuild_state(thread, target_engine(target), &rebuilt);
    return 0;
}

static bool open_file(lua_State *thread, Target *target, const char *path) {
    rebuilt.snapshot = snapshot_open(path, &message);
    if (rebuilt.snapshot && compat_protect(thread, rebuild_protected, target) != LUA_OK) {
        text_format(&message, "cannot open %s: %s", path, lua_tostring(thread, -1));
    }
    return message.length == 0 && rebuilt.snapshot;
}

void viewer_run(lua_State *thread, const char *path, ListenOptions options) {
    const char *obstacle = libraries_load();
    Target *target = obstacle ? NULL : process_open_target(thread);
    if (!target) {
        text_append_string(&message, obstacle ? obstacle : "not enough memory");
    } else if (open_file(thread, target, path)) {
        static Text summary;
        summary_describe(rebuilt.snapshot, &summary);
        state_freeze(target->state, &rebuilt.stop, text_string(&summary));
        target->server->shows_snapshot = true;
        target->server->shows_history = snapshot_count(rebuilt.snapshot, SECTION_HISTORY) > 0;
        options.waits = true;
        if (module_listen(thread, &options, &message) > 0) {
            module_inject(thread, EVENT_BREAK);
            exit(EXIT_SUCCESS);
        }
    }
    fprintf(stderr, "moonstep: %s\n", text_string(&message));
    exit(EXIT_FAILURE);
}
