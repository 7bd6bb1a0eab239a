/* Presents a prototype as an image again, for lua_dump and the disassembler. */
#include "object/prototype.h"
#include "object/string.h"

static const ImageString *describe_string(const String *string, ImageString *storage) {
    if (!string) {
        return NULL;
    }
    *storage = (ImageString){.bytes = string->bytes, .length = string->length};
    return storage;
}

void constant_to_image(const Value *value, ImageConstant *constant, ImageString *string) {
    if (value_is_string(value)) {
        constant->kind = CONSTANT_STRING;
        constant->string = describe_string(value->as.string, string);
    } else if (value->tag == TAG_INTEGER) {
        *constant = (ImageConstant){.kind = CONSTANT_INTEGER, .integer = value->as.integer};
    } else if (value->tag == TAG_FLOAT) {
        *constant = (ImageConstant){.kind = CONSTANT_FLOAT, .real = value->as.number};
    } else if (value->tag == TAG_NIL) {
        constant->kind = CONSTANT_NIL;
    } else {
        constant->kind = value->tag == TAG_TRUE ? CONSTANT_TRUE : CONSTANT_FALSE;
    }
}

static void *allocate_array(Arena *arena, int count, size_t size) {
    return arena_allocate(arena, (size_t)(count + 1) * size);
}

static bool describe_arrays(Arena *arena, const Prototype *prototype, FunctionImage *image) {
    int string_count = image->constant_count + image->upvalue_count + image->local_count + 1;
    ImageString *strings = allocate_array(arena, string_count, sizeof *strings);
    image->constants = allocate_array(arena, image->constant_count, sizeof(ImageConstant));
    image->upvalues = allocate_array(arena, image->upvalue_count, sizeof(ImageUpvalue));
    image->locals = allocate_array(arena, image->local_count, sizeof(ImageLocal));
    image->children = allocate_array(arena, image->child_count, sizeof(FunctionImage *));
    if (!strings || !image->constants || !image->upvalues || !image->locals || !image->children) {
        return false;
    }
    image->source = describe_string(prototype->source, strings++);
    for (int index = 0; index < image->constant_count; index++) {
        constant_to_image(&prototype->constants[index], &image->constants[index], strings++);
    }
    for (int index = 0; index < image->upvalue_count; index++) {
        const UpvalueSource *upvalue = &prototype->upvalues[index];
        image->upvalues[index] = (ImageUpvalue){describe_string(upvalue->name, strings++),
                                                upvalue->is_local, upvalue->index, upvalue->kind};
    }
    for (int index = 0; index < image->local_count; index++) {
        const Local *local = &prototype->locals[index];
        image->locals[index] =
            (ImageLocal){describe_string(local->name, strings++), local->start, local->end};
    }
    return true;
}

static bool describe_lines(Arena *arena, const Prototype *prototype, FunctionImage *image) {
    if (!prototype->has_narrow_places) {
        image->lines = prototype->lines;
        return true;
    }
    image->lines = allocate_array(arena, image->instruction_count, sizeof *image->lines);
    for (int position = 0; image->lines && position < image->instruction_count; position++) {
        image->lines[position] = prototype_line(prototype, position);
    }
    return image->lines != NULL;
}

FunctionImage *prototype_to_image(Arena *arena, const Prototype *prototype) {
    FunctionImage *image = arena_allocate(arena, sizeof *image);
    if (!image) {
        return NULL;
    }
    *image = (FunctionImage){
        .instructions = prototype->instructions,
        .instruction_count = prototype->instruction_count,
        .constant_count = prototype->constant_count,
        .upvalue_count = prototype->upvalue_count,
        .local_count = prototype->local_count,
        .child_count = prototype->child_count,
        .first_line = prototype->first_line,
        .last_line = prototype->last_line,
        .parameter_count = prototype->parameter_count,
        .frame_size = prototype->frame_size,
        .is_vararg = prototype->is_vararg,
    };
    bool complete =
        describe_arrays(arena, prototype, image) && describe_lines(arena, prototype, image);
    for (int index = 0; complete && index < image->child_count; index++) {
        image->children[index] = prototype_to_image(arena, prototype->children[index]);
        complete = image->children[index];
    }
    return complete ? image : NULL;
}
