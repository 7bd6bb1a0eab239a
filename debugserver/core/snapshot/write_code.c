/* Writes functions with their code's description and text, and coroutines with their frames. */
#include <string.h>

#include "core/snapshot/writer.h"
#include "engine/compat/frames.h"
#include "text/hash.h"

static uint64_t mix_in(uint64_t hash, uintptr_t word) {
    return word_mix(hash + word);
}

uint32_t writer_number_source(StateWriter *writer, const lua_Debug *record, const Chunk *chunk) {
    size_t length = compat_source_length(record);
    uint32_t number;
    if (!writer_number_hash(writer, SECTION_SOURCES,
                            mix_in(hash_bytes(record->source, length), (uintptr_t)chunk),
                            &number)) {
        return number;
    }
    Text text = {0};
    TextTrust trust =
        sources_text_to_save(writer->debuggee->sources, chunk, record->source, length, &text);
    SectionWriter *section = writer_section(writer, SECTION_SOURCES);
    encode_number(section, (trust != TEXT_UNKNOWN ? SAVED_HAS_TEXT : 0) |
                               (trust == TEXT_DOUBTFUL ? SAVED_DOUBTFUL_TEXT : 0));
    encode_text(section, record->source, length);
    encode_text(section, text_string(&text), trust != TEXT_UNKNOWN ? text.length : 0);
    text_free(&text);
    return number;
}

/* ---- Functions ---- */

static const char *upvalue_name(lua_State *thread, int function, int number) {
    const char *name = lua_getupvalue(thread, function, number);
    lua_pop(thread, name ? 1 : 0);
    return name;
}

typedef struct CodeFacts {
    lua_Debug record; /* Filled with "Su". */
    int parameter_count;
    int upvalue_count;
    uint64_t hash;
} CodeFacts;

/* The function is on top of the stack. Functions that differ in nothing which is saved may share a
 * code, and the names of one code always have the same addresses. */
static void read_code(const StateWriter *writer, CodeFacts *facts) {
    lua_State *thread = writer->thread;
    int function = lua_gettop(thread);
    const lua_Debug *record = &facts->record;
    /* The first address is mixed by itself, since the sums of two addresses often coincide. */
    uint64_t hash = mix_in(0, (uintptr_t)engine_code_address(writer->debuggee->engine, thread));
    hash = mix_in(mix_in(hash, (uintptr_t)record->source), (uintptr_t)record->linedefined);
    hash = mix_in(hash, (uintptr_t)record->lastlinedefined);
    const char *name;
    for (facts->parameter_count = 0;
         (name = compat_parameter_name(thread, facts->parameter_count + 1));
         facts->parameter_count++) {
        hash = mix_in(hash, (uintptr_t)name);
    }
    hash = mix_in(hash, 0);
    for (facts->upvalue_count = 0;
         (name = upvalue_name(thread, function, facts->upvalue_count + 1));
         facts->upvalue_count++) {
        hash = mix_in(hash, (uintptr_t)name);
    }
    facts->hash = mix_in(hash, compat_may_be_vararg(thread, record));
}

static void put_code(StateWriter *writer, const CodeFacts *facts) {
    lua_State *thread = writer->thread;
    const lua_Debug *record = &facts->record;
    size_t size = footprint_of_code(thread, lua_gettop(thread));
    uint32_t source = writer_number_source(
        writer, record, engine_known_chunk(writer->debuggee->engine, thread, -1));
    SectionWriter *section = writer_section(writer, SECTION_CODES);
    encode_number(section, compat_may_be_vararg(thread, record) ? SAVED_VARARG : 0);
    encode_number(section, source);
    encode_number(section, (uint64_t)record->linedefined);
    encode_number(section, record->lastlinedefined > 0 ? (uint64_t)record->lastlinedefined : 0);
    encode_number(section, size);
    encode_number(section, (uint64_t)facts->parameter_count);
    encode_number(section, (uint64_t)facts->upvalue_count);
    for (int number = 1; number <= facts->parameter_count; number++) {
        writer_put_name(writer, section, compat_parameter_name(thread, number));
    }
    for (int number = 1; number <= facts->upvalue_count; number++) {
        writer_put_name(writer, section, upvalue_name(thread, lua_gettop(thread), number));
    }
    encode_special(section, SPECIAL_END);
    writer->written_size += size;
}

static uint32_t number_upvalue(StateWriter *writer, int function, int position) {
    const void *id = footprint_upvalue_id(&writer->footprint, writer->thread, function, position);
    uint32_t number = id ? 0 : writer->counts[SECTION_UPVALUES]++;
    if (!id || writer_number_address(writer, SECTION_UPVALUES, (uintptr_t)id, &number)) {
        SectionWriter *section = writer_section(writer, SECTION_UPVALUES);
        encode_number(section, writer->footprint.upvalue_size);
        lua_getupvalue(writer->thread, function, position);
        writer_put_top(writer, section);
        writer->written_size += writer->footprint.upvalue_size;
    }
    return number;
}

static void put_lua_function(StateWriter *writer, int index, CodeFacts *facts) {
    lua_State *thread = writer->thread;
    lua_pushvalue(thread, index);
    read_code(writer, facts);
    uint32_t code;
    if (writer_number_hash(writer, SECTION_CODES, facts->hash, &code)) {
        put_code(writer, facts);
    }
    SectionWriter *section = writer_start_object(writer, index, SAVED_LUA_FUNCTION, 0);
    encode_number(section, code);
    if (COMPAT_HAS_ENV_VARIABLE) {
        lua_pushnil(thread);
    } else {
        compat_push_default_environment(thread, index);
    }
    writer_put_top(writer, section);
    for (int position = 1; position <= facts->upvalue_count; position++) {
        encode_number(section, number_upvalue(writer, index, position) + (uint64_t)1);
    }
    encode_number(section, 0);
}

/* LuaJIT has library functions in bytecode with no lines, which count as C functions. */
void writer_put_function(StateWriter *writer, int index) {
    lua_State *thread = writer->thread;
    CodeFacts facts;
    lua_pushvalue(thread, index);
    lua_getinfo(thread, ">Su", &facts.record);
    if (facts.record.linedefined >= 0) {
        put_lua_function(writer, index, &facts);
        return;
    }
    SectionWriter *section = writer_start_object(writer, index, SAVED_C_FUNCTION, 0);
    for (int number = 1; lua_getupvalue(thread, index, number); number++) {
        writer_put_top(writer, section);
    }
    encode_special(section, SPECIAL_END);
}

/* ---- Coroutines ---- */

static void put_from(StateWriter *writer, SectionWriter *section, lua_State *coroutine) {
    lua_xmove(coroutine, writer->thread, 1);
    writer_put_top(writer, section);
}

static void put_locals(StateWriter *writer, SectionWriter *section, lua_State *coroutine,
                       lua_Debug *frame) {
    lua_State *thread = writer->thread;
    const char *name;
    for (int number = 1; (name = compat_get_local(coroutine, frame, number)); number++) {
        lua_xmove(coroutine, thread, 1);
        writer_put_name(writer, section, name);
        if (engine_is_local_dropped(thread, coroutine, frame, number)) {
            lua_pop(thread, 1);
            encode_special(section, SPECIAL_UNKNOWN);
        } else {
            writer_put_top(writer, section);
        }
    }
    encode_special(section, SPECIAL_END);
    if (frame->what[0] != 'C' && !compat_varargs_obstacle(coroutine, frame)) {
        for (int number = -1; lua_getlocal(coroutine, frame, number); number--) {
            put_from(writer, section, coroutine);
        }
    }
    encode_special(section, SPECIAL_END);
}

/* Lua 5.1 has a level with no function for each frame that a tail call has replaced. */
static bool is_above_lost_level(Frame place, const lua_Debug *frame) {
    lua_Debug below = *frame;
    return LUA_VERSION_NUM == 501 && compat_next_frame(place.thread, place.level + 1, &below) &&
           lua_getinfo(place.thread, "S", &below) && compat_is_lost_frame(&below);
}

int writer_saved_level(Frame frame) {
    int saved = 0;
    lua_Debug record;
    for (int level = 0; level < frame.level && compat_next_frame(frame.thread, level, &record);
         level++) {
        lua_getinfo(frame.thread, "S", &record);
        saved += !compat_is_lost_frame(&record);
    }
    return saved;
}

/* A frame keeps its code through a reload, while its function gets the new. Gives 0 if the two are
 * the same, and otherwise one more than the number of the frame's source. */
static uint64_t number_own_source(StateWriter *writer, Frame place, const lua_Debug *frame) {
    Engine *engine = writer->debuggee->engine;
    const Chunk *chunk = engine_known_chunk(engine, place.thread, place.level);
    return chunk && chunk != engine_known_chunk(engine, writer->thread, -1)
               ? writer_number_source(writer, frame, chunk) + (uint64_t)1
               : 0;
}

static void put_frame(StateWriter *writer, SectionWriter *section, Frame place, lua_Debug *frame) {
    lua_State *coroutine = place.thread;
    lua_getinfo(coroutine, "lnf", frame);
    lua_xmove(coroutine, writer->thread, 1);
    uint64_t source = number_own_source(writer, place, frame);
    writer_put_top(writer, section);
    bool is_tail_call = compat_is_tail_call(coroutine, frame) ||
                        (!writer->is_luajit && is_above_lost_level(place, frame));
    encode_number(section, is_tail_call ? SAVED_TAIL_CALL : 0);
    encode_number(section, source);
    encode_number(section, frame->currentline > 0 ? (uint64_t)frame->currentline : 0);
    writer_put_name(writer, section, frame->name);
    writer_put_name(writer, section, frame->name ? frame->namewhat : NULL);
    put_locals(writer, section, coroutine, frame);
}

SavedStatus writer_saved_status(lua_State *coroutine) {
    int status = lua_status(coroutine);
    return status == LUA_OK ? SAVED_ACTIVE : status == LUA_YIELD ? SAVED_SUSPENDED : SAVED_FAILED;
}

void writer_put_coroutine(StateWriter *writer, int index) {
    lua_State *coroutine = lua_tothread(writer->thread, index);
    SectionWriter *section = writer_start_object(writer, index, SAVED_COROUTINE, 0);
    /* One that only the history has looks dead, until that gives it frames. */
    encode_number(section, writer->is_in_history ? SAVED_ACTIVE : writer_saved_status(coroutine));
    bool is_shown = !writer->is_in_history && coroutine != writer->thread &&
                    !compat_is_own_coroutine(writer->thread, coroutine);
    if (is_shown && !lua_checkstack(coroutine, 2)) {
        encoder_fail(&writer->encoder, "a coroutine's stack is too full to be read");
        return;
    }
    lua_Debug frame;
    Frame place = {coroutine, 0};
    for (; is_shown && compat_next_frame(coroutine, place.level, &frame); place.level++) {
        lua_getinfo(coroutine, "S", &frame);
        if (!compat_is_lost_frame(&frame)) {
            put_frame(writer, section, place, &frame);
        }
    }
    encode_special(section, SPECIAL_END);
    /* Without frames, it holds a body that has not started, or what a host has put there. */
    for (int slot = 1; is_shown && place.level == 0 && slot <= lua_gettop(coroutine); slot++) {
        lua_pushvalue(coroutine, slot);
        put_from(writer, section, coroutine);
    }
    encode_special(section, SPECIAL_END);
}
