#include "core/snapshot/save.h"

#include <string.h>
#include <time.h>
#include <uv.h>

#include "core/snapshot/facts.h"
#include "core/snapshot/writer.h"
#include "platform/private_file.h"
#include "platform/self.h"

enum {
    /* The program waits while the texts of these frames are looked for. */
    PREPARED_LEVEL_LIMIT = 32,
    LUAJIT_ADDRESS_BITS = 47,
    NARROW_LUAJIT_ADDRESS_BITS = 31,
};

typedef struct Saving {
    const Debuggee *debuggee;
    const SnapshotOrder *order;
    Text program;
    ProcessCopy *copy;
    PrivateFile *file;
    StateWriter *writer;
    int pid;
} Saving;

/* ---- The facts ---- */

static void put_name(StateWriter *writer, const char *name) {
    encode_text(writer_section(writer, SECTION_FACTS), name, strlen(name));
}

/* Pops the value. */
static void put_root(StateWriter *writer, const char *name) {
    put_name(writer, name);
    writer_put_top(writer, writer_section(writer, SECTION_FACTS));
}

static void put_coroutine(StateWriter *writer, const char *name, lua_State *coroutine) {
    compat_push_thread(writer->thread, coroutine);
    put_root(writer, name);
}

static void put_text(StateWriter *writer, const char *name, const char *text) {
    if (text && text[0]) {
        put_name(writer, name);
        writer_put_name(writer, writer_section(writer, SECTION_FACTS), text);
    }
}

static void put_integer(StateWriter *writer, const char *name, int64_t integer) {
    put_name(writer, name);
    encode_integer(writer_section(writer, SECTION_FACTS), integer);
}

static void put_shared_metatables(StateWriter *writer) {
    lua_State *thread = writer->thread;
    for (size_t index = 0; index < SHARED_METATABLE_COUNT; index++) {
        const char *name = facts_push_sample(thread, index);
        if (lua_getmetatable(thread, -1)) {
            put_root(writer, name);
        }
        lua_pop(thread, 1);
    }
}

static void put_roots(StateWriter *writer, const Stop *stop) {
    const Debuggee *debuggee = writer->debuggee;
    lua_State *running = stop->top.thread;
    compat_push_globals(writer->thread);
    put_root(writer, "globals");
    lua_pushvalue(writer->thread, LUA_REGISTRYINDEX);
    put_root(writer, "registry");
    put_coroutine(writer, "main", debuggee->main_thread);
    put_coroutine(writer, "running", running);
    for (lua_State *waiting = running; (waiting = engine_resumer(debuggee->engine, waiting));) {
        put_coroutine(writer, "resumer", waiting);
    }
    if (stop->error_index != 0 && lua_checkstack(running, 1)) {
        lua_pushvalue(running, stop->error_index);
        lua_xmove(running, writer->thread, 1);
        put_root(writer, "error");
    }
    put_shared_metatables(writer);
}

static const char *name_lua(const StateWriter *writer) {
    if (engine_has(writer->debuggee->engine, FEATURE_REWIND)) {
        return "Moonstep's Lua 5.4";
    }
    return compat_is_luajit(writer->thread) ? "LuaJIT" : LUA_VERSION;
}

static void put_circumstances(StateWriter *writer, const Saving *saving) {
    const Stop *stop = saving->order->stop;
    put_integer(writer, "level", writer_saved_level(stop->top));
    put_text(writer, "reason", facts_name_reason(stop->reason));
    put_text(writer, "filter", stop->reason == STOP_ERROR ? filters[stop->filter].name : NULL);
    put_text(writer, "text", stop->text.bytes);
    put_text(writer, "occasion", stop->is_past ? "a moment in the past" : saving->order->occasion);
    put_text(writer, "lua", name_lua(writer));
    put_text(writer, "writer", MOONSTEP_VERSION);
    put_text(writer, "program", saving->program.bytes);
    put_integer(writer, "pid", saving->pid);
    put_integer(writer, "state", writer->debuggee->id);
    put_integer(writer, "time", time(NULL));
    put_integer(writer, "heap", (int64_t)writer->heap_size);
    put_text(writer, "sizes", writer->footprint.is_exact ? "measured" : "estimated");
}

/* ---- The work, which in a forked copy must keep to the rules of process_copy.h ---- */

static int write_protected(lua_State *thread) {
    const Saving *saving = lua_touserdata(thread, 1);
    StateWriter *writer = saving->writer;
    writer_begin(writer, saving->order->hidden_key);
    put_circumstances(writer, saving);
    put_roots(writer, saving->order->stop);
    writer_put_objects(writer);
    if (process_copy_forks()) {
        writer_put_history(writer);
    }
    return 0;
}

static const char *describe_status(int status) {
    return status == 0 ? NULL : status == UV_ENOSPC ? "the disk is full" : uv_strerror(status);
}

static const char *write_bytes(void *context, const void *bytes, size_t length) {
    const Saving *saving = context;
    process_copy_set_progress(saving->copy, writer_percentage(saving->writer));
    return saving->file ? describe_status(private_file_write(saving->file, bytes, length))
                        : process_copy_send(saving->copy, bytes, length);
}

static const char *write_state(Saving *saving) {
    StateWriter *writer = saving->writer = memory_allocate_cleared(sizeof *writer);
    if (!writer) {
        return "there is not enough memory";
    }
    uint64_t limit = saving->order->size_limit;
    writer->debuggee = saving->debuggee;
    writer->thread = saving->debuggee->spare_thread;
    writer->encoder.sink = write_bytes;
    writer->encoder.context = saving;
    writer->encoder.secret = saving->order->token;
    writer->encoder.size_limit =
        limit > 0 && limit < SNAPSHOT_SIZE_LIMIT ? limit : SNAPSHOT_SIZE_LIMIT;
    encoder_begin(&writer->encoder);
    if (compat_protect(writer->thread, write_protected, saving) != LUA_OK) {
        lua_pop(writer->thread, 1);
        encoder_fail(&writer->encoder, "the state has too little memory or stack left");
    }
    const char *failure = encoder_end(&writer->encoder);
    writer_free(writer);
    return failure;
}

static const char *write_file(Saving *saving) {
    PrivateFile *file = saving->file = memory_allocate_cleared(sizeof *file);
    const char *failure =
        describe_status(file ? private_file_open(file, saving->order->path) : UV_ENOMEM);
    if (!failure) {
        failure = write_state(saving);
        if (failure) {
            private_file_discard(file);
        } else {
            failure = describe_status(private_file_finish(file));
        }
    }
    memory_free(file);
    return failure;
}

static void *allocate_in_copy(void *unused, void *block, size_t old_size, size_t new_size) {
    (void)unused;
    if (new_size == 0) {
        memory_free(block);
        return NULL;
    }
    return memory_resize(block, block ? old_size : 0, new_size);
}

/* A LuaJIT that cannot use just any address has its own allocator, which takes no lock. */
static bool accepts_any_block(lua_State *thread) {
    uint64_t block = (uintptr_t)memory_allocate_cleared(1);
    return !compat_is_luajit(thread) || (block >> LUAJIT_ADDRESS_BITS == 0 &&
                                         (uintptr_t)thread >> NARROW_LUAJIT_ADDRESS_BITS != 0);
}

static void detach_from_host(const Debuggee *debuggee) {
    sources_after_fork(debuggee->sources);
    if (accepts_any_block(debuggee->spare_thread)) {
        lua_setallocf(debuggee->spare_thread, allocate_in_copy, NULL);
    }
    lua_gc(debuggee->spare_thread, LUA_GCSTOP, 0);
}

static const char *work(ProcessCopy *copy, void *context) {
    Saving *saving = context;
    saving->copy = copy;
    if (process_copy_forks()) {
        detach_from_host(saving->debuggee);
    }
    return saving->order->path ? write_file(saving) : write_state(saving);
}

/* ---- Before the fork ---- */

/* The copy can read a file by itself, but not find a block of nginx's configuration. */
static void keep_texts(const Debuggee *debuggee, Frame frame) {
    lua_Debug record;
    for (int left = PREPARED_LEVEL_LIMIT;
         left > 0 && lua_getstack(frame.thread, frame.level, &record); left--, frame.level++) {
        lua_getinfo(frame.thread, "S", &record);
        if (frame_record_is_program(&record) && record.source[0] == '=') {
            Location location = debuggee_locate(debuggee, &record, 1);
            if (location.chunk) {
                sources_keep_text(debuggee->sources, location.chunk);
                sources_release(debuggee->sources, location.chunk);
            }
        }
    }
}

/* The other words of a command line may hold secrets that the Lua state does not. */
static void keep_first_word(void *program, const char *word) {
    if (((Text *)program)->length == 0) {
        text_append_string(program, word);
    }
}

ProcessCopy *snapshot_take(const Debuggee *debuggee, const SnapshotOrder *order,
                           const char **failure) {
    Saving saving = {debuggee, order, .pid = (int)uv_os_getpid()};
    self_visit_arguments(keep_first_word, &saving.program);
    keep_texts(debuggee, order->stop->top);
    if (process_copy_forks()) {
        sources_before_fork(debuggee->sources);
    }
    ProcessCopy *copy = process_copy_start(work, &saving, failure);
    if (process_copy_forks()) {
        sources_after_fork(debuggee->sources);
    }
    text_free(&saving.program);
    return copy;
}
