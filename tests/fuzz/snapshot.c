/* Any bytes as a snapshot: as they are, and cut at each SEPARATOR into sections, which then get the
 * right checksums. One that is accepted must be rebuilt or refused, and its frames must be
 * readable at each moment. Each report on its heap must succeed, and be printable.
 */
#include "fuzz.h"

#include <inttypes.h>
#include <string.h>

#include "core/snapshot/rebuild.h"
#include "engine/compat/compat.h"
#include "leaks/leaks.h"
#include "moonstep_rewind.h"
#include "snapshots/encoder.h"
#include "text/encoding.h"

static const char SEPARATOR[] = "\377next\377";

static const char *append_bytes(void *file, const void *bytes, size_t length) {
    text_append(file, bytes, length);
    return NULL;
}

static void wrap(const uint8_t *data, size_t size, Text *file) {
    static SnapshotEncoder encoder;
    encoder.sink = append_bytes;
    encoder.context = file;
    encoder.size_limit = SNAPSHOT_SIZE_LIMIT;
    encoder.size = 0;
    encoder_begin(&encoder);
    for (int index = 0; index < SECTION_COUNT; index++) {
        const uint8_t *end = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
        size_t length = end ? (size_t)(end - data) : size;
        length = length < WRITTEN_PIECE_SIZE / 2 ? length : WRITTEN_PIECE_SIZE / 2;
        memcpy(encoder.sections[index].next, data, length);
        encoder.sections[index].next += length;
        length += end ? strlen(SEPARATOR) : 0;
        data += length;
        size -= length;
    }
    assert(!encoder_end(&encoder));
}

static void read_frames(lua_State *thread, lua_State *coroutine) {
    luaL_traceback(thread, coroutine, NULL, 0);
    lua_Debug frame;
    for (int level = 0; lua_checkstack(coroutine, 2) && lua_getstack(coroutine, level, &frame);
         level++) {
        assert(lua_getinfo(coroutine, "Slnutr", &frame));
        for (int step = -1; step <= 1; step += 2) {
            for (int number = step; lua_getlocal(coroutine, &frame, number); number += step) {
                lua_pop(coroutine, 1);
            }
        }
    }
}

static int rebuild_and_read(lua_State *thread) {
    Rebuilt *rebuilt = lua_touserdata(thread, 1);
    luaL_openlibs(thread);
    rebuild_state(thread, NULL, rebuilt);
    lua_gc(thread, LUA_GCCOLLECT);
    read_frames(thread, rebuilt->stop.top.thread);
    read_frames(thread, compat_main_thread(thread));
    while (!(probe_travel(thread, &(ProbeTravel){0}) & PROBE_HISTORY_END)) {
        read_frames(thread, probe_past_thread(thread));
        lua_settop(thread, 0);
    }
    probe_return_to_present(thread);
    lua_gc(thread, LUA_GCCOLLECT);
    rebuilt_push_registry(thread);
    rebuilt_address(thread, -1);
    return 0;
}

static void try_report(const Snapshot *snapshot, const Snapshot *earlier, const char *subject) {
    Text lines = {0};
    cJSON *report = leaks_report(snapshot, earlier, &(LeakQuery){.subject = subject}, &lines);
    assert(report);
    leaks_format(report, &lines);
    assert(utf8_is_plain_text(lines.bytes, lines.length) && !strchr(lines.bytes, '\033'));
    cJSON_Delete(report);
    text_free(&lines);
}

static void try_reports(const Snapshot *snapshot, size_t choice) {
    static const char *const types[] = {"table",    "function", "function",
                                        "userdata", "cdata",    "thread"};
    try_report(snapshot, NULL, NULL);
    try_report(snapshot, snapshot, NULL);
    uint32_t index = (uint32_t)(choice % snapshot_count(snapshot, SECTION_OBJECTS));
    SavedObject object = snapshot_object(snapshot, index);
    Text subject = {0};
    text_format(&subject, "%s: 0x%" PRIx64, types[object.kind], object.address);
    try_report(snapshot, NULL, subject.bytes);
    text_free(&subject);
}

static void try_file(const void *bytes, size_t length) {
    Text text = {0};
    Rebuilt rebuilt = {.snapshot = snapshot_parse(bytes, length, &text)};
    assert(!rebuilt.snapshot == (text.length > 0));
    if (rebuilt.snapshot) {
        summary_describe(rebuilt.snapshot, &text);
        try_reports(rebuilt.snapshot, length);
        lua_State *thread = luaL_newstate();
        compat_protect(thread, rebuild_and_read, &rebuilt);
        lua_close(thread);
    }
    snapshot_close(rebuilt.snapshot);
    stop_free(&rebuilt.stop);
    word_map_free(&rebuilt.numbers);
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text file = {0};
    wrap(data, size, &file);
    try_file(data, size);
    try_file(file.bytes, file.length);
    text_free(&file);
    return 0;
}
