#include "multiplexer/ids.h"

#include <string.h>

enum {
    /* A stop makes thousands of references, so they are listed in blocks. */
    REFERENCE_BLOCK_SIZE = 1024,
    /* The first owner's texts stay as they are, since editors do sums with addresses. */
    FIRST_OWNER = 1,
};

typedef struct Rewriting {
    Ids *ids;
    int owner;
    bool exports;
} Rewriting;

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0) {
        names++;
    }
    return *names != NULL;
}

/* `list` names the array that the member's object is in. ID_KIND_COUNT if it is no id. */
static IdKind kind_of(const char *name, const char *list) {
    static const char *const threads[] = {"threadId", "threadIds", NULL};
    static const char *const references[] = {
        "variablesReference",     "frameId", "locationReference", "reference", "coroutine",
        "valueLocationReference", NULL,
    };
    bool is_id = strcmp(name, "id") == 0;
    if (is_among(name, threads) || (is_id && strcmp(list, "threads") == 0)) {
        return ID_THREAD;
    }
    if (is_among(name, references) || (is_id && strcmp(list, "stackFrames") == 0)) {
        return ID_REFERENCE;
    }
    return strcmp(name, "sourceReference") == 0 ? ID_SOURCE : ID_KIND_COUNT;
}

static int64_t block_size(IdKind kind) {
    return kind == ID_REFERENCE ? REFERENCE_BLOCK_SIZE : 1;
}

/* Gives 0, which is no id, when memory is short. */
static int64_t export_number(const Rewriting *rewriting, IdKind kind, int64_t number) {
    __auto_type blocks = &rewriting->ids->blocks[kind];
    int64_t size = block_size(kind);
    IdBlock wanted = {rewriting->owner, (number - 1) / size};
    size_t place = blocks->count;
    while (place > 0 && (blocks->items[place - 1].owner != wanted.owner ||
                         blocks->items[place - 1].block != wanted.block)) {
        place--;
    }
    if (place == 0 && ARRAY_PUSH(blocks, wanted)) {
        place = blocks->count;
    }
    return place > 0 ? (int64_t)(place - 1) * size + (number - 1) % size + 1 : 0;
}

static void find_owner(Rewriting *rewriting, int owner) {
    bool agrees = rewriting->owner == IDS_NO_OWNER || rewriting->owner == owner;
    rewriting->owner = agrees ? owner : IDS_BAD_OWNER;
}

static int64_t import_number(Rewriting *rewriting, IdKind kind, int64_t number) {
    int64_t size = block_size(kind);
    uint64_t index = (uint64_t)((number - 1) / size);
    if (index >= rewriting->ids->blocks[kind].count) {
        find_owner(rewriting, IDS_BAD_OWNER);
        return number;
    }
    IdBlock found = rewriting->ids->blocks[kind].items[index];
    find_owner(rewriting, found.owner);
    return found.block * size + (number - 1) % size + 1;
}

/* An id that is a text gets its owner in front, as in "@2 0x1f". */
static void rewrite_text(Rewriting *rewriting, cJSON *value) {
    char *text = value->valuestring;
    if (rewriting->exports && rewriting->owner != FIRST_OWNER) {
        Text marked = {0};
        text_format(&marked, "@%d %s", rewriting->owner, text);
        cJSON_SetValuestring(value, text_string(&marked));
        text_free(&marked);
    } else if (!rewriting->exports) {
        char *end = text;
        int owner = text[0] == '@' ? (int)strtol(text + 1, &end, 10) : FIRST_OWNER;
        end += *end == ' ';
        memmove(text, end, strlen(end) + 1);
        find_owner(rewriting, owner > 0 ? owner : IDS_BAD_OWNER);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser has limited the depth. */
static void rewrite(Rewriting *rewriting, cJSON *value, const char *name, const char *list) {
    static const char *const texts[] = {"dataId", "memoryReference", "instructionReference",
                                        "instructionPointerReference", NULL};
    IdKind kind = json_is_integer(value) ? kind_of(name, list) : ID_KIND_COUNT;
    if (kind != ID_KIND_COUNT && value->valuedouble > 0) {
        int64_t number = (int64_t)value->valuedouble;
        number = rewriting->exports ? export_number(rewriting, kind, number)
                                    : import_number(rewriting, kind, number);
        cJSON_SetNumberHelper(value, (double)number);
    } else if (cJSON_IsString(value) && is_among(name, texts)) {
        rewrite_text(rewriting, value);
    }
    for (cJSON *child = value ? value->child : NULL; child; child = child->next) {
        rewrite(rewriting, child, child->string ? child->string : name, name);
    }
}

void ids_export(Ids *ids, int owner, cJSON *value) {
    rewrite(&(Rewriting){ids, owner, true}, value, "", "");
}

int ids_import(Ids *ids, cJSON *value) {
    Rewriting rewriting = {ids, IDS_NO_OWNER, false};
    rewrite(&rewriting, value, "", "");
    return rewriting.owner;
}

void ids_free(Ids *ids) {
    for (int kind = 0; kind < ID_KIND_COUNT; kind++) {
        ARRAY_FREE(&ids->blocks[kind]);
    }
}
