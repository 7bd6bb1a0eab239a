/* The C API: loading and dumping chunks. */
#include "api/index.h"
#include "compiler/compiler.h"
#include "debug/events.h"
#include "debug/frame_info.h"
#include "execute/protect.h"
#include "history/forward.h"
#include "memory/collector.h"
#include "object/format.h"
#include "object/table.h"

typedef struct Load {
    lua_State *state;
    lua_Reader reader;
    void *reader_context;
    const char *chunk_name;
    const char *mode;
    Arena arena;
    bool keeps_text; /* For a debugger, in case no file has it. */
    char *text;
    size_t text_length;
    size_t text_capacity;
} Load;

static void *allocate_for_arena(void *context, void *block, size_t old_size, size_t new_size) {
    return heap_call_allocator(context, block, block ? old_size : 0, new_size);
}

static Arena arena_for(lua_State *state) {
    return (Arena){.allocate = allocate_for_arena, .context = state};
}

static void keep_text(Load *load, const char *piece, size_t size) {
    size_t length = load->text_length + size;
    if (length > load->text_capacity) {
        load->text = arena_resize(&load->arena, load->text, load->text_capacity, 2 * length);
        load->text_capacity = 2 * length;
    }
    load->keeps_text = load->text != NULL;
    if (load->keeps_text) {
        memcpy(load->text + load->text_length, piece, size);
        load->text_length = length;
    }
}

static const char *read_piece(void *context, size_t *size) {
    Load *load = context;
    const char *piece = load->reader(load->state, load->reader_context, size);
    if (load->keeps_text && piece && *size > 0) {
        keep_text(load, piece, *size);
    }
    return piece;
}

static LoadResult read_image(Load *load) {
    lua_State *state = load->state;
    Input input = {.read = read_piece, .context = load};
    bool is_binary = input_peek(&input) == IMAGE_FIRST_BYTE;
    const char *kind = is_binary ? "binary" : "text";
    if (load->mode && !strchr(load->mode, kind[0])) {
        format_push(state, "attempt to load a %s chunk (mode is '%s')", kind, load->mode);
        error_throw(state, LUA_ERRSYNTAX);
    }
    if (is_binary) {
        load->keeps_text = false;
        return image_read(&load->arena, &input, load->chunk_name);
    }
    char short_source[LUA_IDSIZE];
    source_shorten(load->chunk_name, strlen(load->chunk_name), short_source);
    return compile_chunk(&load->arena, &input, load->chunk_name, short_source, state->c_depth);
}

static void raise_failure(lua_State *state, const LoadResult *result) {
    if (result->status == LOAD_NO_MEMORY) {
        error_out_of_memory(state);
    }
    format_push(state, "%s", result->message);
    if (result->status == LOAD_OVER_LIMIT) {
        error_raise(state);
    }
    error_throw(state, LUA_ERRSYNTAX);
}

static void load_closure(lua_State *state, void *context) {
    Load *load = context;
    LoadResult result = read_image(load);
    if (result.status != LOAD_OK) {
        raise_failure(state, &result);
    }
    size_t size = (size_t)(result.string_count + 1) * sizeof(String *);
    String **strings = arena_allocate(&load->arena, size);
    if (!strings) {
        error_out_of_memory(state);
    }
    Global *global = state->global;
    global->chunks_loaded++;
    Prototype *prototype =
        prototype_push(state, &load->arena, result.main, memset(strings, 0, size));
    LuaClosure *closure = closure_new_detached(state, state->top - 1, prototype);
    if (closure->upvalue_count > 0) {
        Value key = value_of_integer(LUA_RIDX_GLOBALS);
        value_copy(closure->upvalues[0]->location, table_get(global->registry.as.table, &key));
    }
}

static void announce(const Load *load) {
    ProbeState *probe = &load->state->global->probe;
    probe->loaded_text = load->keeps_text ? load->text : NULL;
    probe->loaded_length = load->text_length;
    events_notify_probe(load->state, PROBE_LOAD);
    probe->loaded_text = NULL;
}

int lua_load(lua_State *state, lua_Reader reader, void *context, const char *chunk_name,
             const char *mode) {
    Global *global = state->global;
    Load load = {
        state, reader, context, chunk_name ? chunk_name : "?", mode, .arena = arena_for(state)};
    load.keeps_text = global->probe.selected & PROBE_LOAD;
    uint8_t flags = state->frame->kind.flags;
    state->frame->kind.flags |= FRAME_GUARDED;
    int status = protect_and_unwind(state, load_closure, &load, state->top, state->handler_slot);
    state->frame->kind.flags = flags;
    if (status == LUA_OK) {
        announce(&load);
    }
    arena_release(&load.arena);
    collector_check(state);
    return status;
}

typedef struct Dump {
    lua_State *state;
    lua_Writer writer;
    void *context;
    const FunctionImage *image;
    bool strip;
    int answer;
} Dump;

static int write_piece(void *context, const void *bytes, size_t size) {
    const Dump *dump = context;
    return dump->writer(dump->state, bytes, size, dump->context);
}

static void write_image(lua_State *state, void *context) {
    (void)state;
    Dump *dump = context;
    dump->answer = image_write(dump->image, dump->strip, write_piece, dump);
}

/* The writer may raise an error, which waits until the image has been released. */
int lua_dump(lua_State *state, lua_Writer writer, void *context, int strip) {
    const Value *function = state->top - 1;
    if (function->tag != TAG_LUA_CLOSURE) {
        return 1;
    }
    Arena arena = arena_for(state);
    const FunctionImage *image = prototype_to_image(&arena, forward_code(function->as.lua_closure));
    Dump dump = {state, writer, context, image, strip != 0, .answer = LUA_ERRMEM};
    state->yield_blocks++;
    int status = image ? protect(state, write_image, &dump) : LUA_OK;
    state->yield_blocks--;
    arena_release(&arena);
    if (status != LUA_OK) {
        error_throw(state, status);
    }
    return dump.answer;
}

int probe_code_dump(lua_State *state, const ProbeCode *code, lua_Writer writer, void *context) {
    Arena arena = arena_for(state);
    Dump dump = {state, writer, context, prototype_to_image(&arena, code), .answer = LUA_ERRMEM};
    if (dump.image) {
        write_image(state, &dump);
    }
    arena_release(&arena);
    return dump.answer;
}
