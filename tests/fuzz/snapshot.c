/* Any bytes as a snapshot: as they are, and cut at each SEPARATOR into sections, which then get the
 * right checksums. One that is accepted must be rebuilt or refused, and its frames must be
 * readable.
 */
#include "fuzz.h"

#include <string.h>

#include "core/snapshot/rebuild.h"
#include "engine/compat/compat.h"
#include "snapshots/encoder.h"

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
    rebuilt_push_registry(thread);
    rebuilt_address(thread, -1);
    return 0;
}

static void try_file(const void *bytes, size_t length) {
    Text text = {0};
    Rebuilt rebuilt = {.snapshot = snapshot_parse(bytes, length, &text)};
    assert(!rebuilt.snapshot == (text.length > 0));
    if (rebuilt.snapshot) {
        summary_describe(rebuilt.snapshot, &text);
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
