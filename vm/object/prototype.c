#include "object/prototype.h"

#include "execute/lower.h"
#include "execute/stack.h"
#include "memory/heap.h"
#include "object/string.h"

static String *string_from_image(lua_State *thread, const ImageString *string, String **strings) {
    if (!string) {
        return NULL;
    }
    if (!strings[string->index]) {
        strings[string->index] = string_new(thread, string->bytes, string->length);
    }
    return strings[string->index];
}

static Value constant_from_image(lua_State *thread, const ImageConstant *constant,
                                 String **strings) {
    switch (constant->kind) {
    case CONSTANT_FALSE:
        return (Value){.tag = TAG_FALSE};
    case CONSTANT_TRUE:
        return (Value){.tag = TAG_TRUE};
    case CONSTANT_INTEGER:
        return value_of_integer(constant->integer);
    case CONSTANT_FLOAT:
        return (Value){.as.number = constant->real, .tag = TAG_FLOAT};
    case CONSTANT_STRING:
        return value_of_object(string_from_image(thread, constant->string, strings));
    default:
        return (Value){.tag = TAG_NIL};
    }
}

/* Takes the next array of the block. */
static void *carve(char **cursor, int count, size_t size) {
    char *array = *cursor;
    *cursor += (size_t)count * size;
    return array;
}

/* A narrow mark has this in the place of MARK_STARTS_STATEMENT, and its column below. */
enum {
    NARROW_STARTS_STATEMENT = 0x8000
};

static bool has_narrow_places(const FunctionImage *image) {
    for (int position = 0; image->lines && position < image->instruction_count; position++) {
        if ((unsigned)(image->lines[position] - image->first_line) > UINT8_MAX ||
            (image->marks && (image->marks[position] & MARK_COLUMN) >= NARROW_STARTS_STATEMENT)) {
            return false;
        }
    }
    return image->lines != NULL;
}

static void set_place(Prototype *prototype, int position, int line, uint32_t mark) {
    if (!prototype->has_narrow_places) {
        ((int *)prototype->lines)[position] = line;
        if (prototype->marks) {
            ((uint32_t *)prototype->marks)[position] = mark;
        }
        return;
    }
    ((uint8_t *)prototype->lines)[position] = (uint8_t)(line - prototype->first_line);
    if (prototype->marks) {
        uint32_t flag = mark & MARK_STARTS_STATEMENT ? NARROW_STARTS_STATEMENT : 0;
        ((uint16_t *)prototype->marks)[position] = (uint16_t)((mark & MARK_COLUMN) | flag);
    }
}

uint32_t prototype_mark(const Prototype *prototype, int position) {
    if (!prototype->marks || !prototype->has_narrow_places) {
        return prototype->marks ? ((const uint32_t *)prototype->marks)[position] : 0;
    }
    uint32_t mark = ((const uint16_t *)prototype->marks)[position];
    return mark % NARROW_STARTS_STATEMENT |
           (mark & NARROW_STARTS_STATEMENT ? MARK_STARTS_STATEMENT : 0);
}

/* The arrays go from the widest alignment to the narrowest. Each of the image's is freed once it is
 * copied, so that a huge function is in memory twice only briefly. */
static void allocate_arrays(lua_State *thread, Prototype *prototype, Arena *arena,
                            const FunctionImage *image) {
    int count = image->instruction_count;
    bool is_narrow = prototype->has_narrow_places = has_narrow_places(image);
    size_t line_size = is_narrow ? sizeof(uint8_t) : sizeof(int);
    size_t mark_size = is_narrow ? sizeof(uint16_t) : sizeof(uint32_t);
    size_t per_instruction = sizeof(Instruction) + (image->lines ? line_size : 0) +
                             (image->marks ? mark_size : 0) + sizeof(uint8_t);
    size_t size = (size_t)image->constant_count * sizeof(Value) +
                  (size_t)image->child_count * sizeof(Prototype *) +
                  (size_t)image->local_count * sizeof(Local) +
                  (size_t)image->upvalue_count * sizeof(UpvalueSource) +
                  (size_t)count * per_instruction;
    char *cursor = heap_new_exact_block(thread, size);
    prototype->block_size = size;
    prototype->constants = carve(&cursor, image->constant_count, sizeof(Value));
    prototype->children = carve(&cursor, image->child_count, sizeof(Prototype *));
    prototype->locals = carve(&cursor, image->local_count, sizeof(Local));
    prototype->upvalues = carve(&cursor, image->upvalue_count, sizeof(UpvalueSource));
    prototype->instructions = carve(&cursor, count, sizeof(Instruction));
    prototype->marks = image->marks ? carve(&cursor, count, mark_size) : NULL;
    prototype->lines = image->lines ? carve(&cursor, count, line_size) : NULL;
    prototype->traps = memset(cursor, 0, (size_t)count);

    memcpy(prototype->instructions, image->instructions, (size_t)count * sizeof(Instruction));
    arena_free(arena, image->instructions, (size_t)count * sizeof(Instruction));
    assert(image->lines || !image->marks);
    for (int position = 0; image->lines && position < count; position++) {
        set_place(prototype, position, image->lines[position],
                  image->marks ? image->marks[position] : 0);
    }
    arena_free(arena, image->lines, image->lines ? (size_t)count * sizeof *image->lines : 0);
    arena_free(arena, image->marks, image->marks ? (size_t)count * sizeof *image->marks : 0);
}

static Prototype *new_empty(lua_State *thread, const FunctionImage *image) {
    Prototype *prototype = heap_new_object(thread, TAG_PROTOTYPE, sizeof *prototype);
    *prototype = (Prototype){
        .header = prototype->header,
        .parameter_count = image->parameter_count,
        .frame_size = image->frame_size,
        .is_vararg = image->is_vararg,
        .stack_bytes = UINT32_MAX,
        .argument_count = image->is_vararg ? INT32_MAX : image->parameter_count,
        .first_line = image->first_line,
        .last_line = image->last_line,
        .chunk = thread->global->chunks_loaded,
    };
    return prototype;
}

/* Any allocation may collect garbage or fail. So each count rises as its array fills, and a child
 * is in its parent before it is filled. */
static void fill(lua_State *thread, Prototype *prototype, Arena *arena, FunctionImage *image,
                 String **strings) {
    prototype->source = string_from_image(thread, image->source, strings);
    allocate_arrays(thread, prototype, arena, image);
    for (int index = 0; index < image->constant_count; index++) {
        prototype->constants[index] =
            constant_from_image(thread, &image->constants[index], strings);
        prototype->constant_count++;
    }
    arena_free(arena, image->constants, (size_t)image->constant_count * sizeof(ImageConstant));
    for (int index = 0; index < image->local_count; index++) {
        const ImageLocal *local = &image->locals[index];
        prototype->locals[index] =
            (Local){string_from_image(thread, local->name, strings), local->start, local->end};
        prototype->local_count++;
    }
    for (int index = 0; index < image->upvalue_count; index++) {
        const ImageUpvalue *upvalue = &image->upvalues[index];
        prototype->upvalues[index] =
            (UpvalueSource){string_from_image(thread, upvalue->name, strings), upvalue->in_stack,
                            upvalue->index, upvalue->kind};
        prototype->upvalue_count++;
    }
    for (int index = 0; index < image->child_count; index++) {
        prototype->children[index] = new_empty(thread, image->children[index]);
        prototype->child_count++;
        fill(thread, prototype->children[index], arena, image->children[index], strings);
    }
    prototype->instruction_count = image->instruction_count;
    if (image->is_block) {
        arena_free_block(arena, image);
    }
}

Prototype *prototype_push(lua_State *thread, Arena *arena, FunctionImage *image, String **strings) {
    Prototype *prototype = new_empty(thread, image);
    stack_push_object(thread, prototype);
    fill(thread, prototype, arena, image, strings);
    return prototype;
}

void prototype_release(Global *global, Prototype *prototype) {
    const Probe *probe = &global->probe.handlers;
    if (prototype->label && probe->release) {
        probe->release(probe->context, prototype, prototype->label);
    }
    lower_release(&global->heap, prototype);
    heap_free_exact_block(&global->heap, prototype->constants, prototype->block_size);
}

bool prototype_copy_places(Prototype *prototype, const Prototype *source) {
    assert(prototype->instruction_count == source->instruction_count);
    if (!prototype->lines || !source->lines ||
        (prototype->has_narrow_places && !source->has_narrow_places)) {
        return false;
    }
    prototype->first_line = source->first_line;
    prototype->last_line = source->last_line;
    for (int position = 0; position < source->instruction_count; position++) {
        set_place(prototype, position, prototype_line(source, position),
                  prototype_mark(source, position));
    }
    return true;
}

const Local *prototype_local(const Prototype *prototype, int index, int position) {
    const Local *end = prototype->locals + prototype->local_count;
    for (const Local *local = prototype->locals; local < end && local->start <= position; local++) {
        if (position < local->end && index-- == 0) {
            return local;
        }
    }
    return NULL;
}

const char *prototype_local_name(const Prototype *prototype, int index, int position) {
    const Local *local = prototype_local(prototype, index, position);
    return local && local->name ? local->name->bytes : NULL;
}
