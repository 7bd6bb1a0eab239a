#include <stdlib.h>
#include <string.h>

#include "bytecode/binary.h"
#include "bytecode/image.h"

typedef struct Writer {
    ImageWriter *write;
    void *context;
    bool strip;
    int status;
    /* Most fields are a byte or two, so they are gathered before the callback sees them. */
    size_t gathered;
    uint8_t buffer[512];
} Writer;

static void deliver(Writer *writer, const void *bytes, size_t size) {
    if (writer->status == 0 && size > 0) {
        writer->status = writer->write(writer->context, bytes, size);
    }
}

static void flush(Writer *writer) {
    deliver(writer, writer->buffer, writer->gathered);
    writer->gathered = 0;
}

static void write_bytes(Writer *writer, const void *bytes, size_t size) {
    if (size > sizeof writer->buffer - writer->gathered) {
        flush(writer);
    }
    if (size > sizeof writer->buffer) {
        deliver(writer, bytes, size);
    } else if (size > 0) {
        memcpy(writer->buffer + writer->gathered, bytes, size);
        writer->gathered += size;
    }
}

static void write_byte(Writer *writer, int value) {
    write_bytes(writer, &(uint8_t){(uint8_t)value}, 1);
}

static void write_groups(Writer *writer, size_t value, int last_flag) {
    if (value >= COUNT_LAST_GROUP) {
        write_groups(writer, value >> COUNT_GROUP_BITS, 0);
    }
    write_byte(writer, (int)(value % COUNT_LAST_GROUP) | last_flag);
}

static void write_count(Writer *writer, int count) {
    write_groups(writer, (size_t)count, COUNT_LAST_GROUP);
}

static void write_string(Writer *writer, const ImageString *string) {
    write_groups(writer, string ? string->length + 1 : 0, COUNT_LAST_GROUP);
    if (string) {
        write_bytes(writer, string->bytes, string->length);
    }
}

static void write_constant(Writer *writer, const ImageConstant *constant) {
    static const ConstantTag tags[] = {
        [CONSTANT_NIL] = TAG_NIL,         [CONSTANT_FALSE] = TAG_FALSE, [CONSTANT_TRUE] = TAG_TRUE,
        [CONSTANT_INTEGER] = TAG_INTEGER, [CONSTANT_FLOAT] = TAG_FLOAT,
    };
    if (constant->kind == CONSTANT_STRING) {
        bool is_short = constant->string->length <= IMAGE_SHORT_STRING;
        write_byte(writer, is_short ? TAG_SHORT_STRING : TAG_LONG_STRING);
        write_string(writer, constant->string);
        return;
    }
    write_byte(writer, tags[constant->kind]);
    if (constant->kind == CONSTANT_INTEGER || constant->kind == CONSTANT_FLOAT) {
        write_bytes(writer, &constant->integer, sizeof constant->integer);
    }
}

/* The byte that stands for a line. `run` counts the instructions since the last absolute one. */
static int line_step(const FunctionImage *image, int position, int *run) {
    int step = image->lines[position] - (position ? image->lines[position - 1] : image->first_line);
    bool is_absolute = abs(step) >= -LINE_ABSOLUTE || *run >= LINE_RUN;
    *run = is_absolute ? 1 : *run + 1;
    return is_absolute ? LINE_ABSOLUTE : step;
}

static void write_lines(Writer *writer, const FunctionImage *image) {
    int count = image->lines && !writer->strip ? image->instruction_count : 0;
    int absolute_count = 0;
    write_count(writer, count);
    for (int position = 0, run = 0; position < count; position++) {
        int step = line_step(image, position, &run);
        absolute_count += step == LINE_ABSOLUTE;
        write_byte(writer, step);
    }
    write_count(writer, absolute_count);
    for (int position = 0, run = 0; position < count; position++) {
        if (line_step(image, position, &run) == LINE_ABSOLUTE) {
            write_count(writer, position);
            write_count(writer, image->lines[position]);
        }
    }
}

static void write_names(Writer *writer, const FunctionImage *image) {
    int local_count = writer->strip ? 0 : image->local_count;
    write_count(writer, local_count);
    for (int index = 0; index < local_count; index++) {
        write_string(writer, image->locals[index].name);
        write_count(writer, image->locals[index].start);
        write_count(writer, image->locals[index].end);
    }
    int upvalue_count = writer->strip ? 0 : image->upvalue_count;
    write_count(writer, upvalue_count);
    for (int index = 0; index < upvalue_count; index++) {
        write_string(writer, image->upvalues[index].name);
    }
}

static void write_function(Writer *writer, const FunctionImage *image,
                           const ImageString *parent_source) {
    bool inherits = image->source && parent_source && image->source->bytes == parent_source->bytes;
    write_string(writer, writer->strip || inherits ? NULL : image->source);
    write_count(writer, image->first_line);
    write_count(writer, image->last_line);
    write_byte(writer, image->parameter_count);
    write_byte(writer, image->is_vararg);
    write_byte(writer, image->frame_size);

    write_count(writer, image->instruction_count);
    write_bytes(writer, image->instructions,
                (size_t)image->instruction_count * sizeof(Instruction));
    write_count(writer, image->constant_count);
    for (int index = 0; index < image->constant_count; index++) {
        write_constant(writer, &image->constants[index]);
    }
    write_count(writer, image->upvalue_count);
    for (int index = 0; index < image->upvalue_count; index++) {
        write_byte(writer, image->upvalues[index].in_stack);
        write_byte(writer, image->upvalues[index].index);
        write_byte(writer, image->upvalues[index].kind);
    }
    write_count(writer, image->child_count);
    for (int index = 0; index < image->child_count; index++) {
        write_function(writer, image->children[index], image->source);
    }
    write_lines(writer, image);
    write_names(writer, image);
}

int image_write(const FunctionImage *image, bool strip, ImageWriter *write, void *context) {
    Writer writer = {.write = write, .context = context, .strip = strip};
    for (int index = 0; index < HEADER_FIELD_COUNT; index++) {
        write_bytes(&writer, header_fields[index].bytes, header_fields[index].size);
    }
    write_byte(&writer, image->upvalue_count);
    write_function(&writer, image, NULL);
    flush(&writer);
    return writer.status;
}
