#include "core/snapshot/subject.h"

#include <inttypes.h>

#include "core/common/rebuilt.h"
#include "core/evaluate/evaluate.h"
#include "core/inspect/handle.h"
#include "snapshots/encoder.h"
#include "text/hash.h"

const char *subject_evaluate(Inspector *inspector, int frame_id, const char *expression) {
    lua_State *thread = inspector->thread;
    Frame frame = stack_find_frame(inspector->evaluator->stack, frame_id);
    lua_settop(thread, 0);
    evaluate_value(inspector->evaluator, frame, expression);
    int type = lua_type(thread, -1);
    const char *type_name = lua_typename(thread, type);
    const Rebuilt *rebuilt = rebuilt_of(thread);
    uint64_t identity = (uintptr_t)lua_topointer(thread, -1);
    uint32_t number;
    if (type < LUA_TSTRING) {
        luaL_error(thread, "this is %s%s, which takes no memory of its own",
                   type == LUA_TNIL ? "" : "a ",
                   type == LUA_TLIGHTUSERDATA ? "light userdata" : type_name);
    } else if (type == LUA_TSTRING) {
        size_t length;
        const char *bytes = lua_tolstring(thread, -1, &length);
        identity = hash_bytes(bytes, length);
    } else if (rebuilt && rebuilt_find(thread, lua_gettop(thread), &number)) {
        SavedObject object = snapshot_object(rebuilt->snapshot, number);
        identity = object.address;
        type_name = object.kind == SAVED_CDATA ? "cdata" : type_name;
    } else if (rebuilt) {
        luaL_error(thread, "this value is new, and not one of the snapshot's");
    }
    Text *subject = inspector_scratch(inspector, SCRATCH_IDENTITY);
    text_format(subject, "%s: 0x%" PRIx64, type_name, identity);
    return text_string(subject);
}

static const char *send_bytes(void *copy, const void *bytes, size_t length) {
    return process_copy_send(copy, bytes, length);
}

static const char *send_sections(ProcessCopy *copy, void *snapshot) {
    SnapshotEncoder *encoder = memory_allocate_cleared(sizeof *encoder);
    if (!encoder) {
        return "there is not enough memory";
    }
    encoder->sink = send_bytes;
    encoder->context = copy;
    encoder->size_limit = UINT64_MAX;
    encoder_begin(encoder);
    for (SnapshotSection section = 0; section <= SECTION_OBJECTS; section++) {
        process_copy_set_progress(copy, (int)section * 100 / (SECTION_OBJECTS + 1));
        SavedText bytes = snapshot_section(snapshot, section);
        encode_bytes(&encoder->sections[section], bytes.bytes, bytes.length);
    }
    const char *failure = encoder_end(encoder);
    memory_free(encoder);
    return failure;
}

ProcessCopy *subject_resend_heap(Inspector *inspector, const char **failure) {
    if (engine_is_past(inspector->thread)) {
        *failure = "the file has the heap of its last moment only: continue to that first";
        return NULL;
    }
    return process_copy_start(send_sections, rebuilt_of(inspector->thread)->snapshot, failure);
}
