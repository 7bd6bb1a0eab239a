#include <limits.h>
#include <string.h>

#include "bytecode/binary.h"
#include "bytecode/loader.h"

/* No count is trusted: arrays grow as their items arrive, so a chunk costs memory in proportion to
 * its real size, and a wrong count ends in "truncated chunk". */
typedef struct ImageReader {
    Loader loader;
    Input *input;
    const char *name;
    int nesting;
    /* Scratch space. None of it is in use while a child function is read. */
    VECTOR(char) bytes;
    VECTOR(int) lines;
    VECTOR(ImageConstant) constants;
    VECTOR(ImageUpvalue) upvalues;
    VECTOR(ImageLocal) locals;
} ImageReader;

static _Noreturn void refuse(ImageReader *reader, const char *reason) {
    loader_fail(&reader->loader, LOAD_BAD_SYNTAX, "%s: bad binary format (%s)", reader->name,
                reason);
}

static uint8_t read_byte(ImageReader *reader) {
    if (input_peek(reader->input) == INPUT_END) {
        refuse(reader, "truncated chunk");
    }
    return (uint8_t)*reader->input->next++;
}

/* The bytes are valid until the next read, and may be unaligned. */
static const char *read_bytes(ImageReader *reader, size_t size) {
    Input *input = reader->input;
    if (size == 0) {
        return "";
    }
    if (size <= (size_t)(input->end - input->next)) {
        input->next += size;
        return input->next - size;
    }
    for (reader->bytes.count = 0; size > 0;) {
        if (input_peek(input) == INPUT_END) {
            refuse(reader, "truncated chunk");
        }
        size_t available = (size_t)(input->end - input->next);
        size_t part = size < available ? size : available;
        VECTOR_RESERVE(&reader->loader, reader->bytes, part);
        memcpy(reader->bytes.items + reader->bytes.count, input->next, part);
        reader->bytes.count += (int)part;
        input->next += part;
        size -= part;
    }
    return reader->bytes.items;
}

static size_t read_size(ImageReader *reader, size_t limit) {
    size_t size = 0;
    uint8_t group;
    do {
        group = read_byte(reader);
        if (size >= limit >> COUNT_GROUP_BITS) {
            refuse(reader, "integer overflow");
        }
        size = size << COUNT_GROUP_BITS | (group & (COUNT_LAST_GROUP - 1));
    } while (!(group & COUNT_LAST_GROUP));
    return size;
}

static int read_count(ImageReader *reader) {
    return (int)read_size(reader, INT_MAX);
}

static const ImageString *read_optional_string(ImageReader *reader) {
    size_t size = read_size(reader, SIZE_MAX);
    return size ? loader_intern(&reader->loader, read_bytes(reader, size - 1), size - 1) : NULL;
}

static const ImageString *read_string(ImageReader *reader, const char *complaint) {
    const ImageString *string = read_optional_string(reader);
    if (!string) {
        refuse(reader, complaint);
    }
    return string;
}

static void read_instructions(ImageReader *reader, FunctionImage *image) {
    image->instruction_count = read_count(reader);
    size_t size = (size_t)image->instruction_count * sizeof(Instruction);
    const char *bytes = read_bytes(reader, size);
    image->instructions = memcpy(loader_allocate(&reader->loader, size), bytes, size);
    if (image->instruction_count == 0) {
        refuse(reader, "function without instructions");
    }
    for (int position = 0; position < image->instruction_count; position++) {
        if ((int)instruction_opcode(image->instructions[position]) >= OPCODE_COUNT) {
            refuse(reader, "unknown instruction");
        }
    }
}

static ImageConstant read_number(ImageReader *reader, ConstantKind kind) {
    ImageConstant constant = {.kind = kind};
    size_t size = sizeof constant.integer;
    memcpy(&constant.integer, read_bytes(reader, size), size);
    return constant;
}

static ImageConstant read_constant(ImageReader *reader) {
    switch (read_byte(reader)) {
    case TAG_NIL:
        return (ImageConstant){.kind = CONSTANT_NIL};
    case TAG_FALSE:
        return (ImageConstant){.kind = CONSTANT_FALSE};
    case TAG_TRUE:
        return (ImageConstant){.kind = CONSTANT_TRUE};
    case TAG_INTEGER:
        return read_number(reader, CONSTANT_INTEGER);
    case TAG_FLOAT:
        return read_number(reader, CONSTANT_FLOAT);
    case TAG_SHORT_STRING:
    case TAG_LONG_STRING:
        return (ImageConstant){.kind = CONSTANT_STRING,
                               .string = read_string(reader, "bad format for constant string")};
    default:
        refuse(reader, "unknown type of constant");
    }
}

static void read_constants(ImageReader *reader, FunctionImage *image) {
    image->constant_count = read_count(reader);
    while (reader->constants.count < image->constant_count) {
        ImageConstant constant = read_constant(reader);
        *VECTOR_ADD(&reader->loader, reader->constants) = constant;
    }
    image->constants = VECTOR_DETACH(&reader->loader, reader->constants);
}

static void read_upvalues(ImageReader *reader, FunctionImage *image) {
    image->upvalue_count = read_count(reader);
    if (image->upvalue_count > OPERAND_MAX) {
        refuse(reader, "too many upvalues");
    }
    while (reader->upvalues.count < image->upvalue_count) {
        const uint8_t *fields = (const uint8_t *)read_bytes(reader, 3);
        *VECTOR_ADD(&reader->loader, reader->upvalues) =
            (ImageUpvalue){.in_stack = fields[0], .index = fields[1], .kind = fields[2]};
    }
    image->upvalues = VECTOR_DETACH(&reader->loader, reader->upvalues);
}

static FunctionImage *read_function(ImageReader *reader, const ImageString *parent_source);

static void read_children(ImageReader *reader, FunctionImage *image) {
    VECTOR(FunctionImage *) children = {0};
    image->child_count = read_count(reader);
    while (children.count < image->child_count) {
        FunctionImage *child = read_function(reader, image->source);
        *VECTOR_ADD(&reader->loader, children) = child;
    }
    image->children = children.items;
}

static int read_absolute_line(ImageReader *reader, int position, int *remaining) {
    if ((*remaining)-- == 0 || read_count(reader) != position) {
        refuse(reader, "bad line information");
    }
    return read_count(reader);
}

static void read_lines(ImageReader *reader, FunctionImage *image) {
    int count = read_count(reader);
    const char *steps = read_bytes(reader, (size_t)count);
    if (count != 0 && count != image->instruction_count) {
        refuse(reader, "bad line information");
    }
    for (int position = 0; position < count; position++) {
        *VECTOR_ADD(&reader->loader, reader->lines) = (uint8_t)steps[position];
    }

    int absolute_count = read_count(reader);
    int64_t line = image->first_line;
    for (int position = 0; position < count; position++) {
        int byte = reader->lines.items[position];
        int step = byte <= INT8_MAX ? byte : byte - (UINT8_MAX + 1);
        line = step == LINE_ABSOLUTE ? read_absolute_line(reader, position, &absolute_count)
                                     : line + step;
        if (line < 0 || line > INT_MAX) {
            refuse(reader, "bad line information");
        }
        reader->lines.items[position] = (int)line;
    }
    if (absolute_count != 0) {
        refuse(reader, "bad line information");
    }
    image->lines = VECTOR_DETACH(&reader->loader, reader->lines);
}

static void read_names(ImageReader *reader, FunctionImage *image) {
    image->local_count = read_count(reader);
    while (reader->locals.count < image->local_count) {
        ImageLocal *local = VECTOR_ADD(&reader->loader, reader->locals);
        local->name = read_string(reader, "local without a name");
        local->start = read_count(reader);
        local->end = read_count(reader);
    }
    image->locals = VECTOR_DETACH(&reader->loader, reader->locals);

    bool has_upvalue_names = read_count(reader) != 0;
    for (int index = 0; has_upvalue_names && index < image->upvalue_count; index++) {
        image->upvalues[index].name = read_optional_string(reader);
    }
}

static FunctionImage *read_function(ImageReader *reader, const ImageString *parent_source) {
    if (++reader->nesting >= IMAGE_MAX_NESTING) {
        refuse(reader, "functions nested too deeply");
    }
    FunctionImage *image = loader_allocate(&reader->loader, sizeof *image);
    const ImageString *source = read_optional_string(reader);
    *image = (FunctionImage){.source = source ? source : parent_source};
    image->first_line = read_count(reader);
    image->last_line = read_count(reader);
    image->parameter_count = read_byte(reader);
    image->is_vararg = read_byte(reader);
    image->frame_size = read_byte(reader);
    read_instructions(reader, image);
    read_constants(reader, image);
    read_upvalues(reader, image);
    read_children(reader, image);
    read_lines(reader, image);
    read_names(reader, image);
    reader->nesting--;
    return image;
}

static FunctionImage *read_chunk(void *context) {
    ImageReader *reader = context;
    for (int index = 0; index < HEADER_FIELD_COUNT; index++) {
        const HeaderField *field = &header_fields[index];
        if (memcmp(read_bytes(reader, field->size), field->bytes, field->size) != 0) {
            refuse(reader, field->complaint);
        }
    }
    read_byte(reader); /* The number of upvalues, which the function repeats. */
    return read_function(reader, NULL);
}

LoadResult image_read(Arena *arena, Input *input, const char *source) {
    ImageReader reader = {.loader = {.arena = arena}, .input = input, .name = source};
    if (*source == '@' || *source == '=') {
        reader.name++;
    } else if (*source == IMAGE_FIRST_BYTE) {
        reader.name = "binary string";
    }
    return loader_run(&reader.loader, read_chunk, &reader);
}
