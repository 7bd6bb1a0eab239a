#include "script/tree.h"

JsonNode tree_read(const JsonTree *tree) {
    if (!tree) {
        return (JsonNode){.kind = TREE_NULL};
    }
    JsonKind kind = cJSON_IsString(tree)   ? TREE_STRING
                    : cJSON_IsNumber(tree) ? TREE_NUMBER
                    : cJSON_IsBool(tree)   ? TREE_BOOLEAN
                    : cJSON_IsArray(tree)  ? TREE_ARRAY
                    : cJSON_IsObject(tree) ? TREE_OBJECT
                                           : TREE_NULL;
    return (JsonNode){kind,         cJSON_IsTrue(tree), tree->valuedouble, tree->valuestring,
                      tree->string, tree->child,        tree->next};
}

int tree_count_children(const JsonTree *tree) {
    return cJSON_GetArraySize(tree);
}

JsonTree *tree_create(JsonNode node) {
    switch (node.kind) {
    case TREE_BOOLEAN:
        return cJSON_CreateBool(node.boolean);
    case TREE_NUMBER:
        return cJSON_CreateNumber(node.number);
    case TREE_STRING:
        return cJSON_CreateString(node.string);
    case TREE_ARRAY:
        return cJSON_CreateArray();
    case TREE_OBJECT:
        return cJSON_CreateObject();
    default:
        return cJSON_CreateNull();
    }
}

void tree_add(JsonTree *container, const char *key, JsonTree *child) {
    if (key) {
        json_add(container, key, child);
    } else if (!cJSON_AddItemToArray(container, child)) {
        cJSON_Delete(child);
    }
}

void tree_free(JsonTree *tree) {
    cJSON_Delete(tree);
}
