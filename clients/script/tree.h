/* A JSON tree in plain C types, so that the code which speaks Lua's API needs no other. */
#ifndef MOONSTEP_SCRIPT_TREE_H
#define MOONSTEP_SCRIPT_TREE_H

#include "dap/message.h"

typedef cJSON JsonTree;

typedef enum JsonKind {
    TREE_NULL,
    TREE_BOOLEAN,
    TREE_NUMBER,
    TREE_STRING,
    TREE_ARRAY,
    TREE_OBJECT,
} JsonKind;

typedef struct JsonNode {
    JsonKind kind;
    bool boolean;
    double number;
    const char *string;
    const char *key; /* In its object. */
    const JsonTree *first_child;
    const JsonTree *next_sibling;
} JsonNode;

/* NULL reads as null. */
JsonNode tree_read(const JsonTree *tree);

int tree_count_children(const JsonTree *tree);

/* A tree of one node, from its kind and its value. NULL when memory is short. */
JsonTree *tree_create(JsonNode node);

/* Takes `child`, which may be NULL. `key` is NULL for an array. */
void tree_add(JsonTree *container, const char *key, JsonTree *child);

void tree_free(JsonTree *tree);

#endif
