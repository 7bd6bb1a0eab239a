#include "core/reload/shape.h"

#include "core/reload/digest.h"

typedef struct ShapeReader {
    Shapes *shapes;
    ARRAY(Shape *) waiting; /* For their parents, which come later. */
    bool failed;
} ShapeReader;

static Shape *add_shape(Shapes *shapes, Shape model, const Outline *outline, Shape **children) {
    Shape *shape = malloc(sizeof *shape);
    if (!shape || !ARRAY_PUSH(&shapes->all, shape)) {
        free(shape);
        return NULL;
    }
    *shape = model;
    shape->index = shapes->all.count - 1;
    bool is_filled = word_map_set(&shapes->by_key, shape->key, shape);
    for (size_t index = 0; is_filled && index < outline->child_count; index++) {
        is_filled = ARRAY_PUSH(&shape->children, children[index]);
    }
    for (size_t index = 0; is_filled && index < outline->upvalue_count; index++) {
        is_filled = ARRAY_PUSH(&shape->upvalues, outline->upvalues[index]);
    }
    return is_filled ? shape : NULL;
}

static void read_outline(void *context, const Outline *outline) {
    ShapeReader *reader = context;
    if (reader->failed) {
        return;
    }
    reader->waiting.count -= outline->child_count;
    Shape **children = outline->child_count ? reader->waiting.items + reader->waiting.count : NULL;
    Shape model = {outline->hash, outline->hash, outline->hash, .first_line = outline->first_line,
                   .last_line = outline->last_line};
    for (size_t index = 0; index < outline->child_count; index++) {
        model.hash = digest_add(model.hash, children[index]->hash);
        model.key = digest_add(model.key, children[index]->key);
    }
    /* The last line of a main function depends on the blank lines after it. */
    uint64_t last_line = outline->first_line == 0 ? 0 : (uint64_t)outline->last_line;
    model.key = digest_add(model.key, (uint64_t)outline->first_line << 32 | last_line);
    Shape *shape = word_map_get(&reader->shapes->by_key, model.key);
    shape = shape ? shape : add_shape(reader->shapes, model, outline, children);
    reader->failed = !shape || !ARRAY_PUSH(&reader->waiting, shape);
}

Shape *shapes_read(Shapes *shapes, lua_State *thread) {
    ShapeReader reader = {.shapes = shapes};
    Text dump = {0};
    bool is_read = outline_dump(thread, &dump) && outline_read(&dump, read_outline, &reader);
    Shape *shape = is_read && !reader.failed ? reader.waiting.items[0] : NULL;
    ARRAY_FREE(&reader.waiting);
    text_free(&dump);
    return shape;
}

void shapes_free(Shapes *shapes) {
    for (size_t index = 0; index < shapes->all.count; index++) {
        Shape *shape = shapes->all.items[index];
        ARRAY_FREE(&shape->upvalues);
        ARRAY_FREE(&shape->children);
        free(shape);
    }
    ARRAY_FREE(&shapes->all);
    word_map_free(&shapes->by_key);
}

bool shape_has_upvalue(const Shape *shape, const char *name) {
    uint64_t hash = digest_name(name);
    for (size_t index = 0; index < shape->upvalues.count; index++) {
        if (shape->upvalues.items[index] == hash) {
            return true;
        }
    }
    return false;
}
